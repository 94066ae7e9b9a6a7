// A part of an image, copied with its padding so that every tap of a convolution is a plain shift. See `Staging` in
// src/jobs/jobs.ts.
#pragma once

#include "../core/job.h"
#include "../core/transfer.h"

namespace warpweft {

struct Staging {
  struct Tap {
    Index line, shift;
  };

  Staging(Decoder& decoder, Field staging, DType as)
      : image(decoder.matrix(staging["image"]), as, decoder.kernels), lines(staging["lines"].blockSize()) {
    for (Field tap : staging["taps"]) {
      taps.push_back({tap["line"].integer(0, lines - 1), tap["shift"].integer(0, Index{1} << 24)});
      halo = std::max(halo, taps.back().shift);
    }
    require(!taps.empty(), "a staged image has no taps");
  }

  Index tapCount() const { return static_cast<Index>(taps.size()); }

  Gather image;
  Index lines;  // per channel
  std::vector<Tap> taps;
  Index halo = 0;  // the largest shift
};

}  // namespace warpweft
