import { testConfig } from '@warpweft/tooling/vitest';

export default testConfig();
