// A kernel as HIP programs have them: five arguments, and the hidden ones behind the group size.
extern "C" __attribute__((global)) void saxpy(const float *x, float *y, float a, unsigned n, unsigned long stride) {
    unsigned i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
    if (i < n) y[i * stride] += a * x[i * stride];
}
