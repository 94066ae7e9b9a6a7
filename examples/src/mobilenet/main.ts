// node examples/dist/mobilenet/main.js model.safetensors picture.png [--device cpu]
import { runClassifier } from '../networks/classify.js';
import { mobileNetV2 } from './network.js';

await runClassifier('mobilenet', mobileNetV2);
