#!/usr/bin/env bash
# Firefox, and WebKit as GTK's MiniBrowser, which needs a display and a session bus.
set -euo pipefail

apt-get install -y -qq --no-install-recommends firefox-esr webkit2gtk-driver xvfb xauth dbus
