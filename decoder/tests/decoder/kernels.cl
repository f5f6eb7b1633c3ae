// Kernels that compute nothing useful, but make a compiler use many kinds of instruction.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ID __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define RELAXED __ATOMIC_RELAXED

#define ARITHMETIC(T)                                          \
  kernel void arithmetic_##T(global T *p, T a, T b) {          \
    T x = p[ID], y = p[ID + 70];                               \
    p[ID] = (x < y ? x * a + b : -x - y) / (y + (T)3) * (T)17; \
    p[GROUP + 900] = a * b - (a > b ? a : (T)2);               \
  }
ARITHMETIC(char) ARITHMETIC(uchar4) ARITHMETIC(short) ARITHMETIC(ushort2) ARITHMETIC(int)
ARITHMETIC(uint4) ARITHMETIC(long) ARITHMETIC(half) ARITHMETIC(half2) ARITHMETIC(float)
ARITHMETIC(float4) ARITHMETIC(double)

kernel void bits(global uint *p, global ulong *q, uint n) {
  uint x = p[ID];
  p[ID] = __builtin_popcount(x) + __builtin_clz(x) + __builtin_bitreverse32(n) + (x >> 8 & 255) +
          __builtin_bswap32(x) + (x & n | ~x & 0x12345) + __builtin_rotateleft32(x, n);
  q[ID] = q[ID] << x ^ q[GROUP] >> n;
}

kernel void conversions(global float *f, global half *h, global double *d, global short *s) {
  float x = f[ID];
  f[ID] = __builtin_fmaf(h[ID], h[ID + 1], x) + __builtin_sqrtf(x) + __builtin_floorf(-x) +
          __builtin_amdgcn_sinf(x) * 0.15915494f + __builtin_amdgcn_fmed3f(x * 2.5f, 0, 1);
  h[ID] = __builtin_fabsf16(s[ID]) + (half)d[ID];
  d[ID] = __builtin_fmax(d[ID], 4.0) + (long)x + __builtin_sqrt(d[1]);
}

kernel void lanes(global int *p) {
  int x = p[ID];
  x += __builtin_amdgcn_update_dpp(0, x, 0x111, 15, 15, true);
  x ^= __builtin_amdgcn_update_dpp(x, x, 0xb1, 3, 12, false);
  x += __builtin_amdgcn_ds_swizzle(x, 0x41f) + __builtin_amdgcn_ds_bpermute(ID * 4, x);
  x += __builtin_amdgcn_readlane(x, 5) + __builtin_amdgcn_readfirstlane(x);
#ifndef __GFX9__
  x += __builtin_amdgcn_mov_dpp8(x, 0x53977) + __builtin_amdgcn_permlanex16(x, x, 1, 2, 0, 1);
#endif
  __builtin_amdgcn_s_sleep(2);
  __builtin_amdgcn_s_setprio(1);
  p[ID] = x + __builtin_amdgcn_s_getreg(0x1801);
}

__attribute__((noinline)) int callee(int *anywhere, int n) {
  return __atomic_fetch_add(anywhere, n, RELAXED) + anywhere[n];
}

kernel void memory(global int *p, constant int16 *table, int n) {
  local int shared[256];
  int spilled[80];
  for (int i = 0; i < n; i++)
    spilled[p[i] % 80] = shared[ID + i] + shared[ID + i + 64] + table[i].s3 * table[i].sc;
  __atomic_fetch_max(&shared[ID], spilled[n], RELAXED);
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
  __builtin_amdgcn_s_barrier();
  __atomic_compare_exchange_n(p + ID, &n, shared[n], 0, RELAXED, RELAXED);
  __builtin_nontemporal_store(callee(n ? (int *)p : (int *)shared, n), p - 100);
  __amdgpu_buffer_rsrc_t buffer = __builtin_amdgcn_make_buffer_rsrc(p, 0, n, 0);
  uint2 pair = __builtin_amdgcn_raw_buffer_load_b64(buffer, ID * 8 + 16, n, 1);
  __builtin_amdgcn_raw_buffer_store_b32(pair.x + pair.y, buffer, 4, 0, 0);
}

kernel void matrices(global half16 *in, global float8 *out) {
#if defined(__gfx90a__) || defined(__gfx950__)
  out[ID].lo = __builtin_amdgcn_mfma_f32_16x16x16f16(in[ID].lo.lo, in[ID].hi.hi, out[ID].lo, 0, 0, 0);
#elif defined(__GFX12__) && !defined(WAVE64)
  out[ID] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(in[ID].lo, in[ID].hi, out[ID]);
#elif defined(__GFX11__) && !defined(WAVE64)
  out[ID] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(in[ID], in[ID + 1], out[ID]);
#endif
}
