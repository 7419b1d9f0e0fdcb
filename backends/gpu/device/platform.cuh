// All that differs between a GPU and the host, where the tests run the same kernels. NVRTC has no
// headers, so the files of this folder include nothing: the build joins them, in the order that
// CMakeLists.txt gives.
//
// A kernel is a set of independent items, each the work of one thread or of one warp. The lanes of
// a warp diverge only inside `for_each_lane` and `warp_reduce`.

namespace cornu {

constexpr int kBlockThreads = 256;
constexpr int kWarp = 32;

template <int kCount>
struct Addresses {
  void* at[kCount];
};

#ifdef __CUDACC_RTC__

#define CORNU_KERNEL(name, count)                             \
  extern "C" __global__ void __launch_bounds__(kBlockThreads) \
      name(Addresses<count> addresses, long long items)

inline long long thread_number() { return 1LL * blockIdx.x * kBlockThreads + threadIdx.x; }

template <typename Work>
void for_each_lane(Work work) {
  work(threadIdx.x % kWarp);
}

/// Reduces what `work` returns in each lane, by shuffles. All lanes get the result.
template <typename Work, typename Combine>
auto warp_reduce(Work work, Combine combine) {
  auto value = work(threadIdx.x % kWarp);
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = combine(value, decltype(value)(__shfl_xor_sync(0xFFFFFFFF, +value, distance)));
  }
  return value;
}

template <int kLanes, typename Work>
void run_item(long long items, Work work) {
  const long long item = thread_number() / kLanes;
  if (item < items) work(item);
}

inline unsigned bits_of(float x) { return __float_as_uint(x); }
inline float from_bits(unsigned bits) { return __uint_as_float(bits); }

inline unsigned short to_half_bits(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

inline float from_half_bits(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

#else

#define CORNU_KERNEL(name, count) \
  extern "C" void name(const Addresses<count>& addresses, long long items, long long threads)
#define run_item threads_of_launch{threads}.run

template <typename Work>
void for_each_lane(Work work) {
  for (int lane = 0; lane < kWarp; ++lane) work(lane);
}

template <typename Work, typename Combine>
auto warp_reduce(Work work, Combine combine) {
  decltype(work(0)) values[kWarp];
  for (int lane = 0; lane < kWarp; ++lane) values[lane] = work(lane);
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    for (int lane = 0; lane < distance; ++lane) {
      values[lane] = combine(values[lane], values[lane + distance]);
    }
  }
  return values[0];
}

struct threads_of_launch {
  long long count;

  // Runs the items backwards, to expose one that depends on an earlier one.
  template <int kLanes, typename Work>
  void run(long long items, Work work) const {
    for (long long item = count / kLanes - 1; item >= 0; --item) {
      if (item < items) work(item);
    }
  }
};

inline unsigned bits_of(float x) { return __builtin_bit_cast(unsigned, x); }
inline float from_bits(unsigned bits) { return __builtin_bit_cast(float, bits); }

#ifdef __aarch64__
using HostHalf = __fp16;
#else
using HostHalf = _Float16;
#endif

inline unsigned short to_half_bits(float x) {
  return __builtin_bit_cast(unsigned short, HostHalf(x));
}
inline float from_half_bits(unsigned short bits) { return __builtin_bit_cast(HostHalf, bits); }

#endif

}  // namespace cornu
