// The gate's hidden layer, edge by edge. WIDTH is the number of hidden units.

// Whether the relu passed each of one thread's units. An edge has LANES of these.
struct Bits {
    unsigned char bytes[(FLOATS + 7) / 8];
};

// scores[edge] = w2 . relu(left[row] + right[column] + b1)
KERNEL score_edges(const Task* __restrict__ tasks, int block_tasks, int all_tasks, const int* __restrict__ columns,
                   const float* __restrict__ left, const float* __restrict__ right, const float* __restrict__ b1,
                   const float* __restrict__ w2, float* __restrict__ scores, Bits* __restrict__ passed) {
    Task task;
    if (!claim(tasks, block_tasks, all_tasks, task)) return;
    const Part weights = load(w2, 0);
    Part own = load(left, task.row);
    add(own, load(b1, 0));
    for (int done = 0; done < task.edges; done += BATCH) {
        const long long first = task.first + done;
        int column[BATCH];
        Part hidden[BATCH];
        UNROLL for (int k = 0; k < BATCH; ++k) column[k] = done + k < task.edges ? columns[first + k] : 0;
        UNROLL for (int k = 0; k < BATCH; ++k) hidden[k] = load(right, column[k], done + k < task.edges);
        Bits bits[BATCH] = {};
        float score[BATCH];
        UNROLL for (int k = 0; k < BATCH; ++k) {
            add(hidden[k], own);
            UNROLL for (int i = 0; i < FLOATS; ++i) {
                // Written so that NaN passes, as it does through torch's relu.
                const bool blocked = hidden[k].at[i] <= 0.0f;
                hidden[k].at[i] = blocked ? 0.0f : hidden[k].at[i];
                bits[k].bytes[i / 8] |= !blocked << i % 8;
            }
            score[k] = dot(weights, hidden[k]);
        }
        UNROLL for (int k = 0; k < BATCH; ++k) {
            if (done + k < task.edges) passed[(first + k) * LANES + lane()] = bits[k];
            if (done + k < task.edges && lane() == 0) scores[first + k] = score[k];
        }
    }
}

// out is (nodes, 2, WIDTH): the sums of grad[edge] * passed[edge] over the edges of each row, and over those of
// each column. A column's edges are the reverses of its row's. The grid's second axis picks which.
KERNEL sum_passed(const Task* __restrict__ tasks, int block_tasks, int all_tasks, const int* __restrict__ reverse,
                  const Bits* __restrict__ passed, const float* __restrict__ grad, float* out, float* overflow) {
    Task task;
    if (!claim(tasks, block_tasks, all_tasks, task)) return;
    const int side = blockIdx.y;
    Part sum = {};
    for (int done = 0; done < task.edges; done += BATCH) {
        int edge[BATCH];
        float weight[BATCH];
        Bits bits[BATCH];
        // Past the task's end, its first edge stands in, with no weight.
        UNROLL for (int k = 0; k < BATCH; ++k) edge[k] = task.first + (done + k < task.edges ? done + k : 0);
        if (side == 1) {
            UNROLL for (int k = 0; k < BATCH; ++k) edge[k] = reverse[edge[k]];
        }
        UNROLL for (int k = 0; k < BATCH; ++k) {
            weight[k] = done + k < task.edges ? grad[edge[k]] : 0.0f;
            bits[k] = passed[static_cast<long long>(edge[k]) * LANES + lane()];
        }
        UNROLL for (int k = 0; k < BATCH; ++k) {
            UNROLL for (int i = 0; i < FLOATS; ++i) {
                if (bits[k].bytes[i / 8] >> i % 8 & 1) sum.at[i] += weight[k];
            }
        }
    }
    if (!collect(block_tasks, sum)) return;
    const bool is_first = task.overflow_row < 0;
    store(is_first ? out : overflow, 2LL * (is_first ? task.row : task.overflow_row) + side, sum);
}
