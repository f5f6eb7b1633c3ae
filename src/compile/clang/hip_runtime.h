// HIP's keywords and simplest functions, for a machine without ROCm's headers. As in built_ins.cl,
// a function that is a long routine in ROCm is left out. The host's side is only declared, so that
// a file with a main() still parses.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __RGP_BOUNDS(threads, waves, ...) __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) __RGP_BOUNDS(__VA_ARGS__, 1, 1)
// Without debug information, its instructions belong to the line that calls it.
#define __RGP_INLINE __device__ inline __attribute__((always_inline, nodebug))

#include <stddef.h>
#include <stdint.h>

// clang's wrapper of <new> needs these.
extern "C" __device__ void *malloc(size_t);
extern "C" __device__ void free(void *);

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};

#define __RGP_AXIS(axis, value) \
    __declspec(property(get = get_##axis)) uint32_t axis; \
    static __RGP_INLINE uint32_t get_##axis() { return value; }
#define __RGP_INDEX(name, of) \
    struct __rgp_##name { __RGP_AXIS(x, of(x, 0)) __RGP_AXIS(y, of(y, 1)) __RGP_AXIS(z, of(z, 2)) }; \
    static constexpr __device__ __rgp_##name name{};
#define __RGP_THREAD(axis, n) __builtin_amdgcn_workitem_id_##axis()
#define __RGP_BLOCK(axis, n) __builtin_amdgcn_workgroup_id_##axis()
#define __RGP_THREADS(axis, n) __builtin_amdgcn_workgroup_size_##axis()
// From version 5 of code objects, the hidden arguments start with the counts of workgroups.
#if __clang_major__ >= 18
#define __RGP_BLOCKS(axis, n) ((const uint32_t *)__builtin_amdgcn_implicitarg_ptr())[n]
#else
#define __RGP_BLOCKS(axis, n) __builtin_amdgcn_grid_size_##axis() / __RGP_THREADS(axis, n)
#endif
__RGP_INDEX(threadIdx, __RGP_THREAD)
__RGP_INDEX(blockIdx, __RGP_BLOCK)
__RGP_INDEX(blockDim, __RGP_THREADS)
__RGP_INDEX(gridDim, __RGP_BLOCKS)
#define warpSize ((int)__builtin_amdgcn_wavefrontsize())

#define __RGP_VECTORS(name, T) \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    __host__ __RGP_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; } \
    __host__ __RGP_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    __host__ __RGP_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__RGP_VECTORS(uchar, unsigned char)
__RGP_VECTORS(int, int)
__RGP_VECTORS(uint, unsigned)
__RGP_VECTORS(float, float)
__RGP_VECTORS(double, double)

__RGP_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__RGP_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__RGP_INLINE void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The second argument takes the type of the first.
#define __RGP_ATOMIC(name, operation) template <class T> __RGP_INLINE T name(T *p, decltype(T()) value) { \
    return __hip_atomic_##operation(p, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
__RGP_ATOMIC(atomicAdd, fetch_add) __RGP_ATOMIC(atomicExch, exchange)
__RGP_ATOMIC(atomicMin, fetch_min) __RGP_ATOMIC(atomicMax, fetch_max)
__RGP_ATOMIC(atomicAnd, fetch_and) __RGP_ATOMIC(atomicOr, fetch_or) __RGP_ATOMIC(atomicXor, fetch_xor)
template <class T> __RGP_INLINE T atomicSub(T *p, decltype(T()) value) { return atomicAdd(p, -value); }
template <class T> __RGP_INLINE T atomicCAS(T *p, decltype(T()) old, decltype(T()) value) {
    __hip_atomic_compare_exchange_strong(p, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    return old;
}

__RGP_INLINE unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)); }
__RGP_INLINE unsigned long long __ballot(int holds) { return __builtin_amdgcn_uicmp(holds, 0, 33 /* not equal */); }
__RGP_INLINE int __any(int holds) { return __ballot(holds) != 0; }
__RGP_INLINE int __all(int holds) { return __ballot(!holds) == 0; }
template <class T> __RGP_INLINE T __rgp_from_lane(T value, int lane) {
    struct Words { int at[sizeof(T) / 4]; } words = __builtin_bit_cast(Words, value);
    for (int &word : words.at) word = __builtin_amdgcn_ds_bpermute(lane << 2, word);
    return __builtin_bit_cast(T, words);
}
#define __RGP_SHUFFLE(name, lane) template <class T> __RGP_INLINE T name(T value, int n, int width = warpSize) { \
    int self = __lane_id(), first = self & -width; \
    return __rgp_from_lane(value, lane); }
__RGP_SHUFFLE(__shfl, first + (n & (width - 1)))
__RGP_SHUFFLE(__shfl_up, self - n < first ? self : self - n)
__RGP_SHUFFLE(__shfl_down, self + n >= first + width ? self : self + n)
__RGP_SHUFFLE(__shfl_xor, (self ^ n) >= first + width ? self : self ^ n)

#define __RGP_UNARY(name) \
    __RGP_INLINE float name##f(float x) { return __builtin_##name##f(x); } \
    __RGP_INLINE float name(float x) { return __builtin_##name##f(x); }
#define __RGP_UNARY_AND_DOUBLE(name) __RGP_UNARY(name) __RGP_INLINE double name(double x) { return __builtin_##name(x); }
#define __RGP_BINARY(name) \
    __RGP_INLINE float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
    __RGP_INLINE float name(float x, float y) { return __builtin_##name##f(x, y); } \
    __RGP_INLINE double name(double x, double y) { return __builtin_##name(x, y); }
__RGP_UNARY(exp) __RGP_UNARY(exp2) __RGP_UNARY(log) __RGP_UNARY(log2) __RGP_UNARY(log10)
__RGP_UNARY_AND_DOUBLE(fabs) __RGP_UNARY_AND_DOUBLE(floor) __RGP_UNARY_AND_DOUBLE(ceil) __RGP_UNARY_AND_DOUBLE(trunc)
__RGP_UNARY_AND_DOUBLE(rint) __RGP_UNARY_AND_DOUBLE(round) __RGP_UNARY_AND_DOUBLE(sqrt)
__RGP_BINARY(fmin) __RGP_BINARY(fmax) __RGP_BINARY(copysign)
__RGP_INLINE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
__RGP_INLINE float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
__RGP_INLINE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
__RGP_INLINE float rsqrtf(float x) { return x < 0x1p-126f ? __builtin_amdgcn_rsqf(x * 0x1p24f) * 0x1p12f : __builtin_amdgcn_rsqf(x); }
__RGP_INLINE float __sinf(float x) { return __builtin_amdgcn_sinf(x * 0x1.45f306p-3f); }
__RGP_INLINE float __cosf(float x) { return __builtin_amdgcn_cosf(x * 0x1.45f306p-3f); }
#if __has_builtin(__builtin_amdgcn_exp2f)
__RGP_INLINE float __expf(float x) { return __builtin_amdgcn_exp2f(x * 0x1.715476p0f); }
#endif
__RGP_INLINE float __logf(float x) { return __builtin_logf(x); }
__RGP_INLINE int abs(int x) { return __builtin_abs(x); }
template <class A, class B> __RGP_INLINE auto min(A x, B y) -> decltype(x + y) { return y < x ? y : x; }
template <class A, class B> __RGP_INLINE auto max(A x, B y) -> decltype(x + y) { return x < y ? y : x; }
__RGP_INLINE float min(float x, float y) { return fminf(x, y); }
__RGP_INLINE float max(float x, float y) { return fmaxf(x, y); }
__RGP_INLINE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__RGP_INLINE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__RGP_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__RGP_INLINE unsigned __ffs(int x) { return __builtin_ffs(x); }
__RGP_INLINE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__RGP_INLINE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__RGP_INLINE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__RGP_INLINE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
template <class T> __RGP_INLINE T __ldg(const T *p) { return *p; }

enum hipError_t { hipSuccess };
enum hipMemcpyKind { hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice, hipMemcpyDefault };
typedef struct ihipStream_t *hipStream_t;
template <class T> hipError_t hipMalloc(T **, size_t);
extern "C" {
hipError_t hipFree(void *);
hipError_t hipMemcpy(void *, const void *, size_t, hipMemcpyKind);
hipError_t hipMemset(void *, int, size_t);
hipError_t hipDeviceSynchronize();
hipError_t hipGetLastError();
const char *hipGetErrorString(hipError_t);
hipError_t hipConfigureCall(dim3, dim3, size_t = 0, hipStream_t = 0);
hipError_t __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
}
#define hipLaunchKernelGGL(kernel, blocks, threads, bytes, stream, ...) kernel<<<blocks, threads, bytes, stream>>>(__VA_ARGS__)
