export { referenceDevice } from './device/reference-device.js';
export type { Effort } from './harness/effort.js';
export type { OperationName } from './operations/index.js';
export { detectProfile, type Profile } from './profile.js';
export { runConformance, type CaseResult, type ConformanceReport, type Progress } from './runner.js';
export type { Selection } from './selection.js';
export { conformanceCases, type ConformanceCase } from './suite.js';
export { vectorCases, type Vector, type VectorTensor } from './vectors.js';
