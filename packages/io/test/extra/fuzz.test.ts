import { defineFuzzTests } from '../fuzz.js';

defineFuzzTests({ numRuns: 4000, seed: 2 });
