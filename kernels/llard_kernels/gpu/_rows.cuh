// What the graph kernels share. _rows.py explains teams and tasks, and defines THREADS, WIDTH, PACK, LANES and FLOATS.

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
// Given no number of blocks to fit, the assembler saves registers by waiting for each load before it asks for the next.
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, FLOATS <= 8 ? 3 : 1)

constexpr int TEAMS = THREADS / LANES;
// A team asks for this many edges' vectors before it uses any, to hide the time that each takes to arrive.
constexpr int BATCH = FLOATS <= 4 ? 8 : FLOATS <= 8 ? 4 : 1;

// Some of a row's edges. Their sum goes to `overflow_row`, or to the row itself if that is negative.
struct alignas(16) Task {
    int row, first, edges, overflow_row;
};

struct Hub {
    int row, first_overflow_row, overflow_rows;
};

struct alignas(4 * PACK) Pack {
    float at[PACK];
};

// One thread's part of a vector. Neighbouring threads hold neighbouring packs, so a team's loads coalesce.
struct Part {
    float at[FLOATS];
};

INLINE int lane() { return threadIdx.x % LANES; }

INLINE int team() { return threadIdx.x / LANES; }

INLINE bool inside(int feature) { return WIDTH == LANES * FLOATS || feature < WIDTH; }

// Zeros where the vector has ended, or if it is not `wanted`.
INLINE Part load(const float* __restrict__ matrix, long long row, bool wanted = true) {
    Part part;
    UNROLL for (int i = 0; i < FLOATS; i += PACK) {
        const int feature = i * LANES + lane() * PACK;
        Pack pack = {};
        if (wanted && inside(feature)) pack = *reinterpret_cast<const Pack*>(matrix + row * WIDTH + feature);
        UNROLL for (int j = 0; j < PACK; ++j) part.at[i + j] = pack.at[j];
    }
    return part;
}

INLINE void store(float* matrix, long long row, const Part& part) {
    UNROLL for (int i = 0; i < FLOATS; i += PACK) {
        const int feature = i * LANES + lane() * PACK;
        Pack pack;
        UNROLL for (int j = 0; j < PACK; ++j) pack.at[j] = part.at[i + j];
        if (inside(feature)) *reinterpret_cast<Pack*>(matrix + row * WIDTH + feature) = pack;
    }
}

INLINE void add(Part& sum, const Part& term, float weight = 1.0f) {
    UNROLL for (int i = 0; i < FLOATS; ++i) sum.at[i] += weight * term.at[i];
}

// The dot product of two vectors, in every thread of the team. The warp's other teams may be elsewhere.
INLINE float dot(const Part& left, const Part& right) {
    const unsigned members = (0xffffffffu >> (32 - LANES)) << (threadIdx.x % 32 - lane());
    float sum = 0.0f;
    UNROLL for (int i = 0; i < FLOATS; ++i) sum += left.at[i] * right.at[i];
    UNROLL for (int distance = LANES / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(members, sum, distance);
    return sum;
}

// This team's edges: a task of its own, or an even share of its block's. False if the tasks have run out.
INLINE bool claim(const Task* __restrict__ tasks, int block_tasks, int all_tasks, Task& task) {
    const int block = blockIdx.x;
    if (block >= block_tasks) {
        const long long index = block_tasks + static_cast<long long>(block - block_tasks) * TEAMS + team();
        if (index >= all_tasks) return false;
        task = tasks[index];
        return true;
    }
    task = tasks[block];
    const int before = task.edges * team() / TEAMS, after = task.edges * (team() + 1) / TEAMS;
    task.first += before;
    task.edges = after - before;
    return true;
}

// Where a block shares a task, adds all its teams' sums into the first's. True for a team that holds a task's sum.
INLINE bool collect(int block_tasks, Part& sum) {
    if (static_cast<int>(blockIdx.x) >= block_tasks) return true;
    __shared__ float sums[PACK][THREADS];
    UNROLL for (int i = 0; i < FLOATS; i += PACK) {
        if (i > 0) __syncthreads();
        UNROLL for (int j = 0; j < PACK; ++j) sums[j][threadIdx.x] = sum.at[i + j];
        __syncthreads();
        if (team() > 0) continue;
        for (int other = 1; other < TEAMS; ++other) {
            UNROLL for (int j = 0; j < PACK; ++j) sum.at[i + j] += sums[j][other * LANES + lane()];
        }
    }
    return team() == 0;
}

// One block for each hub.
KERNEL add_overflow(const Hub* __restrict__ hubs, const float* __restrict__ overflow, int width, float* out) {
    const Hub hub = hubs[blockIdx.x];
    for (long long feature = threadIdx.x; feature < width; feature += THREADS) {
        const float* pieces = overflow + static_cast<long long>(hub.first_overflow_row) * width + feature;
        float sum = 0.0f;
        for (long long piece = 0; piece < hub.overflow_rows; ++piece) sum += pieces[piece * width];
        out[static_cast<long long>(hub.row) * width + feature] += sum;
    }
}
