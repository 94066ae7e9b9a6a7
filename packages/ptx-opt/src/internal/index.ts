// For Warpweft's own packages. Like every /internal entry point, it may change between releases.
export { floatLiteral, floatValue } from '../syntax/constants.js';
export { alignmentBytes, typeBytes, variableBytes } from '../syntax/layout.js';
export { invalidPtx } from '../syntax/lexer.js';
export { mnemonicOf, printInstruction, printOperand } from '../syntax/print.js';
export { Scope } from '../syntax/scope.js';
export { instructionsOf } from '../syntax/statements.js';
