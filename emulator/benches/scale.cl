/* Kernels for the checker's time and memory. Each gets one buffer, and the number of work-items. */

kernel void stream(global uint *data, uint n) {
    uint i = get_global_id(0);
    data[i] = data[i] * 3 + 1;
}

/* Each work-item is a group. The last to finish reads what all have written. */
kernel void last_group(global uint *data, uint n) {
    data[2 + get_global_id(0)] = 1;
    if (atomic_fetch_add((global atomic_uint *)data, 1) != n - 1) return;
    for (uint i = 0; i < n; i++) data[1] += data[2 + i];
}

kernel void lock(global uint *data, uint n) {
    if (get_local_id(0) != 0) return;
    while (atomic_exchange((global atomic_uint *)data, 1)) {}
    data[1] += 1;
    atomic_store((global atomic_uint *)data, 0);
}

kernel void histogram(global uint *data, uint n) {
    atomic_inc(data + ((uint)get_global_id(0) * 2654435761u >> 16));
}
