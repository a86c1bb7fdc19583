/* The CPUs that the calling thread may run on. Only Linux's OpenMP pins the thread that loads it. */
#ifndef FASTMARGIN_AFFINITY_H
#define FASTMARGIN_AFFINITY_H

#include <string.h>

#ifdef __linux__
#include <sched.h>
typedef struct { cpu_set_t sets[8]; } fm_cpus; /* the kernel's limit of 8,192 */
static inline void fm_add_cpu(fm_cpus *cpus, int cpu) { CPU_SET_S(cpu, sizeof *cpus, cpus->sets); }
static inline void fm_get_affinity(fm_cpus *cpus) { sched_getaffinity(0, sizeof *cpus, cpus->sets); }
static inline void fm_set_affinity(const fm_cpus *cpus) {
    sched_setaffinity(0, sizeof *cpus, cpus->sets);
}
#else
typedef struct { char unused; } fm_cpus;
static inline void fm_add_cpu(fm_cpus *cpus, int cpu) {}
static inline void fm_get_affinity(fm_cpus *cpus) {}
static inline void fm_set_affinity(const fm_cpus *cpus) {}
#endif
static inline void fm_clear_cpus(fm_cpus *cpus) { memset(cpus, 0, sizeof *cpus); }

#ifdef _OPENMP
#include <omp.h>
static inline int fm_openmp_cpu_count(void) { return omp_get_num_procs(); }
#else
static inline int fm_openmp_cpu_count(void) { return 1; }
#endif

#endif
