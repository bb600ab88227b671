// Enough of CUDA to run the graph kernels as C++. Each thread of a block is a fiber that runs until it must wait.
// Threads run as far apart as their barriers allow, so one that is missing gives a wrong answer.

#include <stddef.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

struct Index {
    unsigned x, y;
};
static Index threadIdx, blockIdx;

namespace shim {

constexpr int MAX_THREADS = 1024, STACK_BYTES = 1 << 16;

struct Barrier {
    int arrived, round;
};

static ucontext_t scheduler, fibers[MAX_THREADS];
static char stacks[MAX_THREADS][STACK_BYTES];
static bool ended[MAX_THREADS], progress;
static Barrier block_barrier, team_barriers[MAX_THREADS];
static float offered[2][MAX_THREADS];
static int threads;
static const char* fault;
static void (*body)();

inline void wait(Barrier& barrier, int members) {
    const int round = barrier.round;
    if (++barrier.arrived == members) barrier = {0, round + 1};
    progress = true;
    while (barrier.round == round) swapcontext(&fibers[threadIdx.x], &scheduler);
}

inline void run_thread() {
    body();
    ended[threadIdx.x] = progress = true;
}

inline void run_block() {
    block_barrier = {};
    for (int thread = 0; thread < threads; ++thread) {
        ended[thread] = false;
        team_barriers[thread] = {};
        getcontext(&fibers[thread]);
        fibers[thread].uc_stack.ss_sp = stacks[thread];
        fibers[thread].uc_stack.ss_size = STACK_BYTES;
        fibers[thread].uc_link = &scheduler;
        makecontext(&fibers[thread], run_thread, 0);
    }
    for (bool waiting = true; waiting && !fault;) {
        waiting = progress = false;
        for (int thread = 0; thread < threads; ++thread) {
            threadIdx = {static_cast<unsigned>(thread), 0};
            if (!ended[thread]) swapcontext(&scheduler, &fibers[thread]);
            waiting |= !ended[thread];
        }
        if (waiting && !progress) fault = "threads wait at a barrier that others never reach";
    }
}

// How an argument must be passed, as a numpy type character.
template <class T> constexpr char code = '?';
template <class T> constexpr char code<T*> = 'L';
template <> constexpr char code<int> = 'i';
template <> constexpr char code<float> = 'f';

template <class... Parameters>
const char* launch(void (*kernel)(Parameters...), const char* codes, void** arguments, Index grid, int block) {
    const char expected[] = {code<Parameters>..., 0};
    if (__builtin_strcmp(codes, expected)) return "the arguments do not match the kernel's parameters";
    if (grid.x == 0 || grid.y == 0) return "the grid is empty";
    struct Call {
        // Unlike a function's arguments, those in braces are evaluated in order.
        Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
    };
    static void (*launched)(Parameters...);
    static void** values;
    launched = kernel, values = arguments, threads = block, fault = nullptr;
    body = [] {
        void** next = values;
        Call{launched, *static_cast<Parameters*>(*next++)...};
    };
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < grid.x && !fault; ++blockIdx.x) run_block();
    }
    return fault;
}

}  // namespace shim

inline void __syncthreads() { shim::wait(shim::block_barrier, shim::threads); }

inline float __shfl_xor_sync(unsigned members, float value, int distance) {
    const int thread = threadIdx.x, lane = thread % 32;
    if (!(members >> lane & members >> (lane ^ distance) & 1)) shim::fault = "a shuffle reaches outside its mask";
    shim::Barrier& barrier = shim::team_barriers[thread - lane + __builtin_ctz(members)];
    // A thread may offer its next value before the others have read this one, hence two buffers.
    float* offered = shim::offered[barrier.round % 2];
    offered[thread] = value;
    shim::wait(barrier, __builtin_popcount(members));
    return offered[thread ^ distance];
}

// Returns what went wrong, or null.
#define EXPORT(kernel)                                                                     \
    extern "C" __attribute__((visibility("default"))) const char* launch_##kernel(         \
        const char* codes, void** arguments, int x, int y, int block) {                    \
        return shim::launch(kernel, codes, arguments, {unsigned(x), unsigned(y)}, block);  \
    }
