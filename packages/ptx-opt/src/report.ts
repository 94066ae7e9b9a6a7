// The account of an optimisation: what each pass changed, and why it left a candidate alone.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

export const passNames = ['fma', 'loop-split', 'barriers', 'validate'] as const;
export type PassName = (typeof passNames)[number];

export interface ReportEntry {
  readonly pass: PassName;
  /** The kernel or device function. */
  readonly function: string;
  /** The line in the input. */
  readonly line?: number;
  /** A pass changed the code, kept a candidate as it was, or checked something and found it valid. */
  readonly outcome: 'changed' | 'kept' | 'checked';
  readonly message: string;
}

const MAX_NAME_LENGTH = 200;

/** A name as a report shows it. Mangled names run to kilobytes, and the line number tells them apart. */
export function abridge(name: string): string {
  return name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH)}…` : name;
}

/** One line for each entry: `gemm:41: barriers: kept: …`. */
export function formatReport(report: readonly ReportEntry[]): string {
  if (!Array.isArray(report)) {
    throw new WarpweftError('INVALID_ARGUMENT', `formatReport: expected the report of optimize(), got ${show(report)}`);
  }
  const format = ({ pass, function: name, line, outcome, message }: ReportEntry): string =>
    `${abridge(name)}${line === undefined ? '' : `:${line}`}: ${pass}: ${outcome}: ${message}\n`;
  return report.map(format).join('');
}
