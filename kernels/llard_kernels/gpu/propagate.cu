// One layer of propagation: a CSR matrix times a dense, row-major one.

// The sum of values[edge] * x[column] over a task's edges. `live`, unless null, marks the rows of x that are not
// zero. With DOTS, each vector that is fetched also gives dots[edge] = own . x[column].
template <bool DOTS>
INLINE Part gather(const Task& task, const int* __restrict__ columns, const float* __restrict__ values,
                   const float* __restrict__ x, const bool* __restrict__ live, const Part& own,
                   float* __restrict__ dots) {
    Part sum = {};
    for (int done = 0; done < task.edges; done += BATCH) {
        const long long first = task.first + done;
        bool wanted[BATCH];
        int column[BATCH];
        float value[BATCH];
        Part neighbour[BATCH];
        UNROLL for (int k = 0; k < BATCH; ++k) {
            wanted[k] = done + k < task.edges;
            column[k] = wanted[k] ? columns[first + k] : 0;
            value[k] = wanted[k] ? values[first + k] : 0.0f;
        }
        if (live) {
            UNROLL for (int k = 0; k < BATCH; ++k) wanted[k] &= live[column[k]];
        }
        UNROLL for (int k = 0; k < BATCH; ++k) neighbour[k] = load(x, column[k], wanted[k]);
        UNROLL for (int k = 0; k < BATCH; ++k) add(sum, neighbour[k], value[k]);
        if (DOTS) {
            UNROLL for (int k = 0; k < BATCH; ++k) {
                const float product = dot(own, neighbour[k]);
                if (lane() == 0 && done + k < task.edges) dots[first + k] = product;
            }
        }
    }
    return sum;
}

// out = scale * (A x + start + the `stacked` matrices of `stack`), at the `wanted` rows. `start` may be null, and
// so may `wanted`, for all rows.
KERNEL forward_layer(const Task* __restrict__ tasks, int block_tasks, int all_tasks, const int* __restrict__ columns,
                     const float* __restrict__ values, const float* __restrict__ x, const bool* __restrict__ wanted,
                     const float* __restrict__ start, const float* __restrict__ stack, int stacked, int nodes,
                     float scale, float* out, float* overflow) {
    Task task;
    if (!claim(tasks, block_tasks, all_tasks, task) || (wanted && !wanted[task.row])) return;
    Part sum = gather<false>(task, columns, values, x, nullptr, Part{}, nullptr);
    if (!collect(block_tasks, sum)) return;
    const bool is_first = task.overflow_row < 0;
    if (is_first && start) {
        add(sum, load(start, task.row));
        for (long long layer = 0; layer < stacked; ++layer) add(sum, load(stack, layer * nodes + task.row));
    }
    Part result = {};
    add(result, sum, scale);
    store(is_first ? out : overflow, is_first ? task.row : task.overflow_row, result);
}

// out = A grad + start. Unless `power` is null, also dots[edge] = power[row] . grad[column].
KERNEL backward_layer(const Task* __restrict__ tasks, int block_tasks, int all_tasks, const int* __restrict__ columns,
                      const float* __restrict__ values, const float* __restrict__ grad, const bool* __restrict__ live,
                      const float* __restrict__ start, const float* __restrict__ power, float* __restrict__ dots,
                      float* out, float* overflow) {
    Task task;
    if (!claim(tasks, block_tasks, all_tasks, task)) return;
    Part sum = power ? gather<true>(task, columns, values, grad, live, load(power, task.row), dots)
                     : gather<false>(task, columns, values, grad, live, Part{}, nullptr);
    if (!collect(block_tasks, sum)) return;
    const bool is_first = task.overflow_row < 0;
    add(sum, load(start, task.row, is_first));
    store(is_first ? out : overflow, is_first ? task.row : task.overflow_row, sum);
}
