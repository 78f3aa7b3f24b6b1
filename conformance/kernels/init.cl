/* A program with an init kernel, for AMD alone. After a change here, run scripts/prebuild. */

volatile global uint answer = 1;

__attribute__((constructor)) void set_answer(void) { answer = 42; }

kernel void get_answer(global uint *out) { *out = answer; }
