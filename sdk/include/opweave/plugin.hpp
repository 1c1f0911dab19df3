// The one header that a plugin's C++ sources include.
#pragma once

#include <opweave/aten_ops.hpp>
#include <opweave/context.hpp>
#include <opweave/neighbours.hpp>
#include <opweave/onnx_ops.hpp>
#include <opweave/subgraph.hpp>
#include <opweave/weights.hpp>

namespace opweave::detail {

/// Runs a translation so that no exception reaches the host.
template <class Function>
opweave_value guarded(const opweave_call* current, const Function& translate) noexcept {
  const opweave_call* const outer = std::exchange(call, current);
  opweave_value result = OPWEAVE_FAILED;
  try {
    Context context(*current);
    result = translate(context).value.handle();
  } catch (const Declined& declined) {
    host->decline(current, declined.what());
  } catch (const std::exception& error) {
    host->fail(current, error.what());
  } catch (...) {
    host->fail(current, "the translation threw something that is no std::exception");
  }
  call = outer;
  return result;
}

/// A link in the chain of this library's translations, which is made before the host loads them.
struct Registration {
  Registration(const char* name, Result (*translate)(Context&)) noexcept
      : name(name), translate(translate), next(std::exchange(first, this)) {}

  static opweave_value run(const opweave_call* current, void* registration) noexcept {
    return guarded(current, static_cast<Registration*>(registration)->translate);
  }
  static void load(const opweave_host* table, opweave_registrar* registrar) noexcept {
    if (host == nullptr) host = table;
    for (Registration* each = first; each != nullptr; each = each->next) {
      table->register_function(registrar, each->name, run, each);
    }
  }

  static inline Registration* first = nullptr;
  const char* name;
  Result (*translate)(Context&);
  Registration* next;
};

}  // namespace opweave::detail

/// Defines the translation that a row names with `function: NAME`. Its body follows, and has `ctx`.
#define OPWEAVE_TRANSLATION(NAME)                                                      \
  static ::opweave::Result translate_##NAME(::opweave::Context& ctx);                  \
  static ::opweave::detail::Registration registration_##NAME(#NAME, translate_##NAME); \
  static ::opweave::Result translate_##NAME([[maybe_unused]] ::opweave::Context& ctx)

// Every source file carries the library's one symbol, and the linker keeps a single copy.
extern "C" {
// NOLINTNEXTLINE(misc-definitions-in-headers)
[[gnu::weak]] OPWEAVE_EXPORT extern const opweave_plugin_entry opweave_plugin = {
    sizeof(opweave_plugin_entry), OPWEAVE_ABI_VERSION, ::opweave::detail::Registration::load};
}
