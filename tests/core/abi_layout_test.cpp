// Pins the layout of the C interface. What is here has been released: add lines, but change none.
#include <opweave/plugin.h>

#define OPWEAVE_PIN(type, member, offset) static_assert(offsetof(type, member) == (offset))
#define OPWEAVE_PIN_SLOT(member, slot) OPWEAVE_PIN(opweave_host, member, 8 + (8 * (slot)))

static_assert(sizeof(void*) == 8, "opweave needs a 64-bit platform");

OPWEAVE_PIN(opweave_host, size, 0);
OPWEAVE_PIN(opweave_host, abi_version, 4);
OPWEAVE_PIN_SLOT(register_function, 0);
OPWEAVE_PIN_SLOT(decline, 1);
OPWEAVE_PIN_SLOT(last_error, 2);
OPWEAVE_PIN_SLOT(warn, 3);
OPWEAVE_PIN_SLOT(describe, 4);
OPWEAVE_PIN_SLOT(item, 5);
OPWEAVE_PIN_SLOT(shape, 6);
OPWEAVE_PIN_SLOT(contents, 7);
OPWEAVE_PIN_SLOT(make_literal, 8);
OPWEAVE_PIN_SLOT(make_list, 9);
OPWEAVE_PIN_SLOT(make_constant, 10);
OPWEAVE_PIN_SLOT(make_complex, 11);
OPWEAVE_PIN_SLOT(to_tensor, 12);
OPWEAVE_PIN_SLOT(to_scalar, 13);
OPWEAVE_PIN_SLOT(result_type, 14);
OPWEAVE_PIN_SLOT(size_arithmetic, 15);
OPWEAVE_PIN_SLOT(state_type, 16);
OPWEAVE_PIN_SLOT(invoke, 17);
OPWEAVE_PIN_SLOT(begin_subgraph, 18);
OPWEAVE_PIN_SLOT(subgraph_input, 19);
OPWEAVE_PIN_SLOT(end_subgraph, 20);
OPWEAVE_PIN_SLOT(call_graph, 21);
OPWEAVE_PIN_SLOT(assume, 22);
OPWEAVE_PIN_SLOT(fail, 23);
OPWEAVE_PIN_SLOT(option, 24);
OPWEAVE_PIN_SLOT(producer, 25);
OPWEAVE_PIN_SLOT(users, 26);
OPWEAVE_PIN_SLOT(magnitude, 27);
OPWEAVE_PIN_SLOT(transform, 28);

OPWEAVE_PIN(opweave_info, size, 0);
OPWEAVE_PIN(opweave_info, kind, 4);
OPWEAVE_PIN(opweave_info, dtype, 8);
OPWEAVE_PIN(opweave_info, is_constant, 12);
OPWEAVE_PIN(opweave_info, length, 16);
OPWEAVE_PIN(opweave_info, lowest, 24);
OPWEAVE_PIN(opweave_info, highest, 32);
OPWEAVE_PIN(opweave_info, real, 40);
OPWEAVE_PIN(opweave_info, imag, 48);
OPWEAVE_PIN(opweave_info, text, 56);

OPWEAVE_PIN(opweave_call, size, 0);
OPWEAVE_PIN(opweave_call, opset, 4);
OPWEAVE_PIN(opweave_call, op, 8);
OPWEAVE_PIN(opweave_call, names, 16);
OPWEAVE_PIN(opweave_call, arguments, 24);
OPWEAVE_PIN(opweave_call, argument_count, 32);
OPWEAVE_PIN(opweave_call, positional_count, 40);
OPWEAVE_PIN(opweave_call, result_count, 48);
OPWEAVE_PIN(opweave_call, flags, 56);

OPWEAVE_PIN(opweave_invocation, size, 0);
OPWEAVE_PIN(opweave_invocation, flags, 4);
OPWEAVE_PIN(opweave_invocation, op, 8);
OPWEAVE_PIN(opweave_invocation, names, 16);
OPWEAVE_PIN(opweave_invocation, arguments, 24);
OPWEAVE_PIN(opweave_invocation, argument_count, 32);
OPWEAVE_PIN(opweave_invocation, output_count, 40);

OPWEAVE_PIN(opweave_plugin_entry, size, 0);
OPWEAVE_PIN(opweave_plugin_entry, abi_version, 4);
OPWEAVE_PIN(opweave_plugin_entry, load, 8);
