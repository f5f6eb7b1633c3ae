// OpenCL's built-in functions, for a machine without ROCm's device libraries. It has only those
// that LLVM itself turns into instructions. One such as sin or pow is a long routine in ROCm, and
// any other routine would give a false picture of a kernel's registers and size.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define FUNCTION __attribute__((overloadable, always_inline))
#define VECTOR(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
#define WIDTHS(F, T) F(T, 2) F(T, 3) F(T, 4) F(T, 8) F(T, 16)
#define INTEGERS(F, G) F(G, char) F(G, uchar) F(G, short) F(G, ushort) F(G, int) F(G, uint) F(G, long) F(G, ulong)
#define REALS(F, G) F(G, half) F(G, float) F(G, double)
#define SCALAR(F, T) F(T, )
#define VECTORS(F, T) WIDTHS(F, T)
#define EVERY_WIDTH(F, T) F(T, ) WIDTHS(F, T)

INTEGERS(VECTORS, VECTOR)
REALS(VECTORS, VECTOR)

// Work-items.

#define BY_AXIS(name, otherwise) (axis == 0 ? name##_x() : axis == 1 ? name##_y() : axis == 2 ? name##_z() : otherwise)

FUNCTION ulong get_local_id(uint axis) { return BY_AXIS(__builtin_amdgcn_workitem_id, 0); }
FUNCTION ulong get_group_id(uint axis) { return BY_AXIS(__builtin_amdgcn_workgroup_id, 0); }
FUNCTION ulong get_global_size(uint axis) { return BY_AXIS(__builtin_amdgcn_grid_size, 1); }
FUNCTION ulong get_enqueued_local_size(uint axis) { return BY_AXIS(__builtin_amdgcn_workgroup_size, 1); }
FUNCTION uint get_work_dim(void) { return ((__constant ushort *)__builtin_amdgcn_dispatch_ptr())[1]; }

// The last workgroup may be smaller than the others.
FUNCTION ulong get_local_size(uint axis) {
    uint size = get_enqueued_local_size(axis);
    uint rest = (uint)get_global_size(axis) - (uint)get_group_id(axis) * size;
    return rest < size ? rest : size;
}

FUNCTION ulong get_num_groups(uint axis) {
    uint size = get_enqueued_local_size(axis);
    return ((uint)get_global_size(axis) + size - 1) / size;
}

// The offsets are among the hidden arguments, which code objects of version 5 laid out anew.
FUNCTION ulong get_global_offset(uint axis) {
    uint first = __clang_major__ >= 18 ? 5 : 0;
    return axis < 3 ? ((__constant ulong *)__builtin_amdgcn_implicitarg_ptr())[first + axis] : 0;
}

FUNCTION ulong get_global_id(uint axis) {
    uint id = (uint)get_group_id(axis) * (uint)get_enqueued_local_size(axis) + (uint)get_local_id(axis);
    return id + get_global_offset(axis);
}

FUNCTION ulong get_local_linear_id(void) {
    return (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0));
}

// Barriers and fences.

FUNCTION void mem_fence(uint flags) { if (flags) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup"); }
FUNCTION void read_mem_fence(uint flags) { if (flags) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); }
FUNCTION void write_mem_fence(uint flags) { if (flags) __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); }

FUNCTION void barrier(uint flags) {
    write_mem_fence(flags);
    __builtin_amdgcn_s_barrier();
    read_mem_fence(flags);
}

FUNCTION void work_group_barrier(uint flags) { barrier(flags); }

// Atomics.

#define UPDATE(SPACE, T, name, operation) FUNCTION T name(volatile SPACE T *p, T value) { \
    return __opencl_atomic_##operation((volatile SPACE atomic_##T *)p, value, __ATOMIC_RELAXED, __OPENCL_MEMORY_SCOPE_DEVICE); }
#define ATOMICS_IN(SPACE, T, P) \
    UPDATE(SPACE, T, P##add, fetch_add) UPDATE(SPACE, T, P##sub, fetch_sub) UPDATE(SPACE, T, P##xchg, exchange) \
    UPDATE(SPACE, T, P##min, fetch_min) UPDATE(SPACE, T, P##max, fetch_max) UPDATE(SPACE, T, P##and, fetch_and) \
    UPDATE(SPACE, T, P##or, fetch_or) UPDATE(SPACE, T, P##xor, fetch_xor) \
    FUNCTION T P##inc(volatile SPACE T *p) { return P##add(p, (T)1); } \
    FUNCTION T P##dec(volatile SPACE T *p) { return P##sub(p, (T)1); } \
    FUNCTION T P##cmpxchg(volatile SPACE T *p, T old, T value) { \
        __opencl_atomic_compare_exchange_strong((volatile SPACE atomic_##T *)p, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __OPENCL_MEMORY_SCOPE_DEVICE); \
        return old; }
#define ATOMICS(T, P) ATOMICS_IN(__global, T, P) ATOMICS_IN(__local, T, P)

ATOMICS(int, atomic_) ATOMICS(uint, atomic_)
ATOMICS(int, atom_) ATOMICS(uint, atom_) ATOMICS(long, atom_) ATOMICS(ulong, atom_)

// Arithmetic. A vector's function is that of each element.

#define EACH(T, N, element) { T##N r; _Pragma("unroll") for (int i = 0; i < N; i++) r[i] = element; return r; }
#define UNARY_OF(T, N, name) FUNCTION T##N name(T##N x) EACH(T, N, name(x[i]))
#define BINARY_OF(T, N, name) \
    FUNCTION T##N name(T##N x, T##N y) EACH(T, N, name(x[i], y[i])) \
    FUNCTION T##N name(T##N x, T y) EACH(T, N, name(x[i], y))
#define TERNARY_OF(T, N, name) FUNCTION T##N name(T##N x, T##N y, T##N z) EACH(T, N, name(x[i], y[i], z[i]))
#define SPREAD(F, T, name) F(T, 2, name) F(T, 3, name) F(T, 4, name) F(T, 8, name) F(T, 16, name)
#define UNARY(T, name, value) FUNCTION T name(T x) { return value; } SPREAD(UNARY_OF, T, name)
#define BINARY(T, name, value) FUNCTION T name(T x, T y) { return value; } SPREAD(BINARY_OF, T, name)
#define TERNARY(T, name, value) FUNCTION T name(T x, T y, T z) { return value; } SPREAD(TERNARY_OF, T, name)

#define REAL(T, S) \
    UNARY(T, fabs, __builtin_fabs##S(x)) UNARY(T, floor, __builtin_floor##S(x)) UNARY(T, ceil, __builtin_ceil##S(x)) \
    UNARY(T, trunc, __builtin_trunc##S(x)) UNARY(T, rint, __builtin_rint##S(x)) UNARY(T, round, __builtin_round##S(x)) \
    UNARY(T, sqrt, __builtin_sqrt##S(x)) BINARY(T, copysign, __builtin_copysign##S(x, y)) \
    BINARY(T, fmin, __builtin_fmin##S(x, y)) BINARY(T, fmax, __builtin_fmax##S(x, y)) \
    BINARY(T, min, fmin(x, y)) BINARY(T, max, fmax(x, y)) BINARY(T, step, y < x ? 0 : 1) \
    TERNARY(T, fma, __builtin_fma##S(x, y, z)) TERNARY(T, mad, x * y + z) TERNARY(T, mix, (y - x) * z + x)

REAL(half, f16) REAL(float, f) REAL(double, )

UNARY(float, exp, __builtin_expf(x)) UNARY(float, exp2, __builtin_exp2f(x))
UNARY(float, log, __builtin_logf(x)) UNARY(float, log2, __builtin_log2f(x)) UNARY(float, log10, __builtin_log10f(x))
UNARY(float, rsqrt, x < 0x1p-126f ? __builtin_amdgcn_rsqf(x * 0x1p24f) * 0x1p12f : __builtin_amdgcn_rsqf(x))
UNARY(float, native_sqrt, __builtin_amdgcn_sqrtf(x)) UNARY(float, native_rsqrt, __builtin_amdgcn_rsqf(x))
UNARY(float, native_recip, __builtin_amdgcn_rcpf(x)) BINARY(float, native_divide, x * native_recip(y))
UNARY(float, native_sin, __builtin_sinf(x)) UNARY(float, native_cos, __builtin_cosf(x))
#if __has_builtin(__builtin_amdgcn_exp2f)
UNARY(float, native_exp2, __builtin_amdgcn_exp2f(x)) UNARY(float, native_exp, native_exp2(x * 0x1.715476p0f))
UNARY(float, native_log2, __builtin_amdgcn_logf(x)) UNARY(float, native_log, native_log2(x) * 0x1.62e43p-1f)
BINARY(float, native_powr, native_exp2(native_log2(x) * y))
#endif

#define INTEGER(T, N) BINARY(T, min, y < x ? y : x) BINARY(T, max, x < y ? y : x)
INTEGERS(SCALAR, INTEGER)

BINARY(uint, mul24, (x & 0xffffff) * (y & 0xffffff)) BINARY(int, mul24, (x << 8 >> 8) * (y << 8 >> 8))
TERNARY(uint, mad24, mul24(x, y) + z) TERNARY(int, mad24, mul24(x, y) + z)
BINARY(uint, mul_hi, (ulong)x * y >> 32) BINARY(int, mul_hi, (long)x * y >> 32)
BINARY(uint, rotate, __builtin_rotateleft32(x, y)) BINARY(ulong, rotate, __builtin_rotateleft64(x, y))
UNARY(uint, popcount, __builtin_popcount(x)) UNARY(int, popcount, __builtin_popcount(x))
UNARY(uint, clz, x ? __builtin_clz(x) : 32) UNARY(int, clz, x ? __builtin_clz(x) : 32)
FUNCTION uint abs(int x) { return x < 0 ? -(uint)x : x; }

#define CLAMP(T, N) FUNCTION T##N clamp(T##N x, T##N low, T##N high) { return min(max(x, low), high); }
#define CLAMP_BY_SCALARS(T, N) FUNCTION T##N clamp(T##N x, T low, T high) { return min(max(x, low), high); }
#define MIX_BY_SCALAR(T, N) FUNCTION T##N mix(T##N x, T##N y, T share) { return mix(x, y, (T##N)share); }
INTEGERS(EVERY_WIDTH, CLAMP) REALS(EVERY_WIDTH, CLAMP)
INTEGERS(VECTORS, CLAMP_BY_SCALARS) REALS(VECTORS, CLAMP_BY_SCALARS) REALS(VECTORS, MIX_BY_SCALAR)

#define GEOMETRY(T, N) \
    FUNCTION T dot(T##2 a, T##2 b) { return mad(a.y, b.y, a.x * b.x); } \
    FUNCTION T dot(T##3 a, T##3 b) { return mad(a.z, b.z, dot(a.xy, b.xy)); } \
    FUNCTION T dot(T##4 a, T##4 b) { return mad(a.w, b.w, dot(a.xyz, b.xyz)); } \
    FUNCTION T##3 cross(T##3 a, T##3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
REALS(SCALAR, GEOMETRY)

// Conversions with the default rounding, and vectors in memory.

#define CONVERT_VECTOR(TO, FROM, N) FUNCTION TO##N convert_##TO##N(FROM##N x) { return __builtin_convertvector(x, TO##N); }
#define CONVERT(TO, FROM) FUNCTION TO convert_##TO(FROM x) { return x; } \
    CONVERT_VECTOR(TO, FROM, 2) CONVERT_VECTOR(TO, FROM, 3) CONVERT_VECTOR(TO, FROM, 4) CONVERT_VECTOR(TO, FROM, 8)
#define CONVERT_TO(T) INTEGERS(CONVERT, T) REALS(CONVERT, T)
CONVERT_TO(uchar) CONVERT_TO(short) CONVERT_TO(ushort) CONVERT_TO(int) CONVERT_TO(uint) CONVERT_TO(half) CONVERT_TO(float) CONVERT_TO(double)

#define MEMORY(T, N) \
    FUNCTION T##N vload##N(ulong at, const T *p) EACH(T, N, p[at * N + i]) \
    FUNCTION T##N vload##N(ulong at, const __constant T *p) EACH(T, N, p[at * N + i]) \
    FUNCTION void vstore##N(T##N x, ulong at, T *p) { _Pragma("unroll") for (int i = 0; i < N; i++) p[at * N + i] = x[i]; }
INTEGERS(VECTORS, MEMORY) REALS(VECTORS, MEMORY)

FUNCTION float vload_half(ulong at, const half *p) { return p[at]; }
FUNCTION void vstore_half(float x, ulong at, half *p) { p[at] = x; }
