// The command allocates with mimalloc. A large graph is millions of small objects, with which
// glibc's heap takes half as long again, and more than in proportion.
#ifndef __SANITIZE_ADDRESS__

#include <mimalloc.h>

#include <new>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// Not mimalloc's own operators, which abort when memory runs out.
void* operator new(std::size_t size) {
  if (void* memory = mi_malloc(size)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { mi_free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { mi_free(memory); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
