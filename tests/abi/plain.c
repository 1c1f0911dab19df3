/* A plugin in plain C. Each function but the first misuses the interface in one way. */
#include <opweave/plugin.h>

#ifndef NEEDED_ABI_VERSION
#define NEEDED_ABI_VERSION OPWEAVE_ABI_VERSION
#endif

static const opweave_host* host;

static opweave_value call2(const opweave_call* call, const char* op, opweave_value a,
                           opweave_value b) {
  const opweave_value arguments[2] = {a, b};
  opweave_invocation invocation = {sizeof invocation, 0, op, NULL, arguments, 2, 0};
  return host->invoke(call, &invocation);
}

static opweave_value halve(const opweave_call* call, void* data) {
  opweave_info two = {0};
  two.size = sizeof two;
  two.kind = OPWEAVE_KIND_FLOAT;
  two.real = *(const double*)data;
  return call2(call, "onnx::Div", call->arguments[0], host->make_literal(call, &two));
}

static opweave_value wrong_handle(const opweave_call* call, void* data) {
  (void)data;
  return call2(call, "+", call->arguments[0], 12345);
}

static opweave_value stale_handle(const opweave_call* call, void* data) {
  static opweave_value kept = OPWEAVE_FAILED;
  (void)data;
  if (kept == OPWEAVE_FAILED) kept = call->arguments[0];
  return call2(call, "+", call->arguments[0], kept);
}

static opweave_value null_name(const opweave_call* call, void* data) {
  (void)data;
  return call2(call, NULL, call->arguments[0], call->arguments[0]);
}

static opweave_value open_subgraph(const opweave_call* call, void* data) {
  (void)data;
  host->begin_subgraph(call);
  return call->arguments[0];
}

static void load(const opweave_host* table, opweave_registrar* registrar) {
  static double divisor = 2;
  host = table;
  host->register_function(registrar, "halve", halve, &divisor);
  host->register_function(registrar, "wrong_handle", wrong_handle, NULL);
  host->register_function(registrar, "stale_handle", stale_handle, NULL);
  host->register_function(registrar, "null_name", null_name, NULL);
  host->register_function(registrar, "open_subgraph", open_subgraph, NULL);
}

OPWEAVE_EXPORT const opweave_plugin_entry opweave_plugin = {sizeof(opweave_plugin_entry),
                                                            NEEDED_ABI_VERSION, load};
