#version 450

// Writes a pattern into a range of a buffer, or checks that the range holds it.

layout(local_size_x = 64) in;

layout(binding = 0) buffer Data { uvec4 cells[]; };
layout(binding = 1) buffer Results { uint first_bad_byte[]; };

// Mirrored by Job in pattern_pipeline.cpp.
layout(push_constant) uniform Job {
  uvec4 repeated;
  uint unique;      // 1 for the pseudo-random pattern
  uint seed;
  uint first_cell;  // where the range starts in the resource, in 16-byte cells
  uint bytes;       // a write rounds this up to whole cells
  uint result;      // where a check reports; kWrite for a write
} job;

const uint kWrite = 0xFFFFFFFFu;
const uint kNoBadByte = 0xFFFFFFFEu;

uvec4 expected(uint cell) {
  if (job.unique == 0u) return job.repeated;
  uvec4 x = ((job.first_cell + cell) * 4u + uvec4(0u, 1u, 2u, 3u)) * 0x9E3779B1u;
  x = (x ^ (x >> 15)) + (job.seed + 1u) * 0x85EBCA6Bu;
  x *= 0xC2B2AE35u;
  return x ^ (x >> 16);
}

void main() {
  uint count = (job.bytes + 15u) / 16u;
  uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  if (job.result == kWrite) {
    for (uint cell = gl_GlobalInvocationID.x; cell < count; cell += stride) {
      cells[cell] = expected(cell);
    }
    return;
  }

  // Shows that the check ran at all.
  if (gl_GlobalInvocationID.x == 0u) atomicMin(first_bad_byte[job.result], kNoBadByte);

  uint bad_cell = count;
  for (uint cell = gl_GlobalInvocationID.x; cell < count; cell += stride) {
    if (cells[cell] != expected(cell)) bad_cell = min(bad_cell, cell);
  }
  if (bad_cell == count) return;

  uvec4 difference = cells[bad_cell] ^ expected(bad_cell);
  uint word = difference.x != 0u ? 0u : difference.y != 0u ? 1u : difference.z != 0u ? 2u : 3u;
  uint bad_byte = bad_cell * 16u + word * 4u + uint(findLSB(difference[word])) / 8u;
  if (bad_byte < job.bytes) atomicMin(first_bad_byte[job.result], bad_byte);
}
