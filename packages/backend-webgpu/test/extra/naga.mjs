// For Deno, whose WebGPU checks WGSL with naga. Reads a JSON list of shaders, and prints that of their errors.
/* global Deno */
const device = await (await navigator.gpu.requestAdapter()).requestDevice();
const errors = [];
for (const code of await new Response(Deno.stdin.readable).json()) {
  device.pushErrorScope('validation');
  device.createShaderModule({ label: code.split('\n', 1)[0], code });
  const error = await device.popErrorScope();
  if (error) errors.push(error.message);
}
console.log(JSON.stringify(errors));
