import { defineFuzzTests } from './fuzz.js';

defineFuzzTests({ numRuns: 200, seed: 1 });
