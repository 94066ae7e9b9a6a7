import { encode, type DType } from '@warpweft/dtype';
import { isIntegral, partsOf, show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import type { Descriptor, ElementwiseOperand } from '@warpweft/tensor/backend';
import { ANY_KERNEL, call, checkOperandDType, invalidArgument, mergeAxes, Operation } from '@warpweft/tensor/internal';
import { PackedMatrix, resolveOutput, shapeMismatch, viewOf, type Layout, type Shape } from '@warpweft/tensor/internal';

/**
 * `out[i, j] = table[indices[i], j]`, bits unchanged but for conjugation; inputs `[table, indices]`. Here i runs over
 * `indexShape` and j over `rowShape`. Both are merged where the strides allow, so either may have no axis.
 */
export interface GatherDescriptor extends Descriptor {
  readonly op: 'gather';
  /** An index outside [0, rows) reads nothing. */
  readonly rows: number;
  /** The bytes of the element that such an index gives. */
  readonly missing: readonly number[];
  readonly indexShape: Shape;
  readonly rowShape: Shape;
  /** With strides over `[rows, ...rowShape]`. */
  readonly table: ElementwiseOperand;
  /** int32, with strides over `indexShape`. */
  readonly indices: ElementwiseOperand;
  /** With strides over `[...indexShape, ...rowShape]`. */
  readonly out: ElementwiseOperand;
}

function rowsOf(table: Layout): number {
  const { shape } = table.packing ?? table;
  if (shape.length === 0) throw shapeMismatch('gather', 'table is a scalar, and has no rows');
  return shape[0];
}

const ofTensor = /* @__PURE__ */ new Operation({
  name: 'gather',
  required: ['table', 'indices'],
  describe({ inputs, out: given }) {
    const [table, indices] = inputs as readonly Layout[];
    const { dtype } = table;
    const rows = rowsOf(table);
    checkOperandDType('gather', 'indices', indices.dtype, ['int32']);
    const out = resolveOutput('gather', given, dtype, [...indices.shape, ...table.shape.slice(1)]);
    const outer = mergeAxes(indices.shape, [indices.strides, out.strides]);
    const row = mergeAxes(table.shape.slice(1), [table.strides.slice(1), out.strides.slice(indices.shape.length)]);
    const descriptor: GatherDescriptor = {
      op: 'gather',
      request: ANY_KERNEL,
      rows,
      missing: [...encode(new Array<number>(partsOf(dtype)).fill(isIntegral(dtype) ? 0 : NaN), dtype)],
      indexShape: outer.shape,
      rowShape: row.shape,
      table: { dtype, strides: [table.strides[0], ...row.strides[0]], conjugate: table.conjugate !== out.conjugate },
      indices: { dtype: 'int32', strides: outer.strides[0], conjugate: false },
      out: { dtype, strides: [...outer.strides[1], ...row.strides[1]], conjugate: false },
    };
    return { descriptor, out, accumulator: dtype, portable: true };
  },
});

/** Arrays nested to any rank, or a typed array. */
type Indices = readonly (number | Indices)[] | (ArrayBufferView & ArrayLike<number>);

function checkIndices(indices: unknown, rows: number): void {
  if (Array.isArray(indices) || ArrayBuffer.isView(indices)) {
    for (const index of indices as Iterable<unknown>) checkIndices(index, rows);
  } else if (!(Number.isInteger(indices) && (indices as number) >= 0 && (indices as number) < rows)) {
    throw invalidArgument('gather', `index ${show(indices)} is not a row of the table, which has ${rows}`);
  }
}

/** Rows of a quantised matrix, decoded. */
export function gather(
  table: PackedMatrix,
  indices: Tensor<'int32'> | Indices,
  options?: { out?: Tensor<'float32'> },
): Tensor<'float32'>;
/**
 * Rows of a table: `[rows, ...rest]` gives `[...indices.shape, ...rest]`. An array of indices is checked. In a tensor,
 * an index out of range gives NaN, or 0 where the dtype has no NaN.
 */
export function gather<D extends DType>(
  table: Tensor<D>,
  indices: Tensor<'int32'> | Indices,
  options?: { out?: Tensor<D> },
): Tensor<D>;
/** For a table that may be either. */
export function gather<D extends DType>(
  table: Tensor<D> | PackedMatrix,
  indices: Tensor<'int32'> | Indices,
  options?: { out?: Tensor<NoInfer<D> | 'float32'> },
): Tensor<D | 'float32'>;
export function gather(table: Tensor | PackedMatrix, indices: Tensor<'int32'> | Indices, options?: object): Tensor {
  const { layout } = viewOf('gather', 'table', table, true);
  const operation = table instanceof PackedMatrix ? PackedMatrix.gatherOf(table) : ofTensor;
  if (!Array.isArray(indices) && !ArrayBuffer.isView(indices)) return call(operation, [table, indices], options);
  checkIndices(indices, rowsOf(layout));
  const uploaded = table.device.tensor(indices as number[], { dtype: 'int32' });
  try {
    return call(operation, [table, uploaded], options);
  } finally {
    uploaded.dispose();
  }
}
