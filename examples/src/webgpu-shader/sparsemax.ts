// The application's own shader, for an operation that Warpweft lacks. It knows GPUBuffers, and nothing of Warpweft.
// Sparsemax (Martins and Astudillo, 2016) turns scores into probabilities as softmax does, but gives low ones exactly 0.

const THREADS = 64;

const SOURCE = /* wgsl */ `
override columns: u32;
@group(0) @binding(0) var<storage, read_write> scores: array<f32>;

// One thread turns one row into probabilities, in place.
@compute @workgroup_size(${THREADS})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
  let start = id.x * columns;
  let end = start + columns;
  if end > arrayLength(&scores) {
    return;
  }
  // The threshold rises until what lies above it sums to 1. Each round drops a score, or is the last.
  var threshold = -3.4e38;
  var kept = 0u;
  for (var round = 0u; round <= columns; round++) {
    var total = 0.0;
    var count = 0u;
    for (var at = start; at < end; at++) {
      if scores[at] > threshold {
        total += scores[at];
        count++;
      }
    }
    if count == kept {
      break;
    }
    kept = count;
    threshold = (total - 1.0) / f32(count);
  }
  for (var at = start; at < end; at++) {
    scores[at] = max(scores[at] - threshold, 0.0);
  }
}`;

/** Submits the sparsemax of each row of a row-major float32 matrix. */
export function sparsemax(
  device: GPUDevice,
  matrix: { buffer: GPUBuffer; byteOffset: number },
  rows: number,
  columns: number,
): void {
  const module = device.createShaderModule({ code: SOURCE });
  const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module, constants: { columns } } });
  const resource = {
    buffer: matrix.buffer,
    offset: matrix.byteOffset,
    size: rows * columns * Float32Array.BYTES_PER_ELEMENT,
  };
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(
    0,
    device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries: [{ binding: 0, resource }] }),
  );
  pass.dispatchWorkgroups(Math.ceil(rows / THREADS));
  pass.end();
  device.queue.submit([encoder.finish()]);
}
