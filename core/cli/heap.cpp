#include "core/cli/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace opweave::cli {

void reserve_heap() {
#ifdef __GLIBC__
  constexpr int step = 32 << 20;
  constexpr int largest_in_heap = 4 << 20;
  // NOLINTBEGIN(concurrency-mt-unsafe, *-no-malloc): there is one thread yet
  ::mallopt(M_TOP_PAD, step);
  ::mallopt(M_MMAP_THRESHOLD, largest_in_heap);
  char* start = static_cast<char*>(::sbrk(0));
  void* volatile forces_growth = std::malloc(largest_in_heap / 2);
  std::free(forces_growth);
  // NOLINTEND(concurrency-mt-unsafe, *-no-malloc)
  ::madvise(start, static_cast<char*>(::sbrk(0)) - start, MADV_HUGEPAGE);
#endif
}

}  // namespace opweave::cli
