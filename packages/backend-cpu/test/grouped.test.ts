import { testGroupedKernels } from './support/grouped.js';
import { useDevice } from './support/suites.js';

testGroupedKernels(useDevice());
