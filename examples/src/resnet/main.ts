// node examples/dist/resnet/main.js model.safetensors picture.png [--device cpu]
import { runClassifier } from '../networks/classify.js';
import { resNet } from './network.js';

await runClassifier('resnet', resNet);
