import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

import { layerRules } from './layers.mjs';

export default defineConfig(
  globalIgnores(['**/dist/', '**/build/', '**/coverage/', '.tools/']),
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  { files: ['**/*.ts'], extends: [typescript.configs.strict] },
  { files: ['**/test/**/*.ts'], rules: { '@typescript-eslint/no-non-null-assertion': 'off' } },
  {
    files: ['{packages,apps}/*/src/**/*.ts', 'examples/src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/consistent-type-imports': ['error', { fixStyle: 'inline-type-imports' }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      // An async function without `await` still turns its exceptions into rejections, which is often the point.
      '@typescript-eslint/require-await': 'off',
    },
  },
  {
    files: ['packages/backend-*/test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'CallExpression[callee.name=conformanceCases] Property[key.name=filter]',
          message: 'A filter may match nothing, unseen. Take `only` from @warpweft/tooling/conformance.',
        },
      ],
    },
  },
  layerRules,
);
