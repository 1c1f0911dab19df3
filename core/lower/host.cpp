// The host's side of the C interface.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "core/build/promotion.hpp"
#include "core/emit/checks.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/invoke.hpp"
#include "core/lower/node_call.hpp"
#include "core/lower/weights.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
constexpr size_t most_rank = 64;
constexpr double most_constant_bytes = 1 << 30;

/// One running translation. A handle is the frame's serial number, then a position in `values`.
struct Frame {
  [[noreturn]] void misuse(const std::string& what) const {
    throw Error(fmt::format("plugin '{}' {} while translating {}", plugin.name(), what, call.op));
  }

  static opweave_value put(opweave_value handle) { return handle; }
  opweave_value put(Value value) {
    if (value.is_none()) return OPWEAVE_NONE;
    values.push_back(std::move(value));
    return (serial << 32) | (values.size() - 1);
  }

  const Value& get(opweave_value handle) const {
    static const Value none;
    if (handle == OPWEAVE_NONE) return none;
    if (handle == OPWEAVE_FAILED) throw Declined(error.what(), error.help());
    if (handle >> 32 != serial || (handle & UINT32_MAX) >= values.size())
      misuse("passed a handle that is not one of this call's values");
    return values[handle & UINT32_MAX];
  }

  template <class T>
  const T& need(const T* pointer) const {
    if (pointer == nullptr) misuse("passed a null pointer");
    return *pointer;
  }

  Values get_all(const opweave_value* handles, size_t count) const {
    Values all;
    for (size_t i = 0; i < count; ++i) all.push_back(get((&need(handles))[i]));
    return all;
  }

  const Value& get_kind(opweave_value handle, std::initializer_list<Kind> kinds,
                        const char* wanted) const {
    const Value& value = get(handle);
    if (std::ranges::count(kinds, value.kind()) == 0)
      throw Declined(fmt::format("expected {}, not {}", wanted, emitter.describe(value)));
    return value;
  }
  const Values& get_list(opweave_value handle) const {
    return get_kind(handle, {Kind::list}, "a list").items();
  }
  const Value& get_typed(opweave_value handle) const {
    return get_kind(handle, {Kind::tensor, Kind::complex_tensor, Kind::sequence}, "a tensor");
  }

  DType dtype(opweave_dtype code) const {
    if (code < 0 || code >= detail::dtype_count) misuse(fmt::format("passed {} as a dtype", code));
    return static_cast<DType>(code);
  }

  Expected stated(Kind kind, opweave_dtype code, opweave_value shape) const {
    Expected expected{.kind = kind, .dtype = dtype(code)};
    if (shape == OPWEAVE_NONE) return expected;
    expected.shape.emplace();
    for (const Value& size : get_list(shape)) {
      if (!size.is_none() && size.kind() != Kind::integer)
        throw Declined("a shape holds " + emitter.describe(size));
      expected.shape->push_back(size.is_none() ? std::nullopt : std::optional(size.size()));
    }
    return expected;
  }

  Dispatcher& dispatcher;
  Emitter& emitter;
  Plugin& plugin;
  uint64_t serial;
  size_t depth;
  /// Of the pass that the row belongs to, if any.
  const NamedValues* options;
  opweave_call call{};
  std::deque<Value> values{};
  Declined error{""};
  /// What must end the whole run, once the library has returned.
  std::exception_ptr fatal{};
};

thread_local Frame* current = nullptr;

/// `function` as the C interface has it: it throws nothing, and gives a handle.
template <auto function, class... Parameters>
opweave_value guarded(const opweave_call* call, Parameters... arguments) noexcept {
  Frame* frame = current;
  if (frame == nullptr || frame->fatal) return OPWEAVE_FAILED;
  try {
    if (call != &frame->call) frame->misuse("passed another call than the running one");
    opweave_value handle = OPWEAVE_FAILED;
    if (auto declined = catch_decline([&] { handle = frame->put(function(*frame, arguments...)); }))
      frame->error = std::move(*declined);
    return handle;
  } catch (...) {
    frame->fatal = std::current_exception();
    return OPWEAVE_FAILED;
  }
}

opweave_value decline(Frame& frame, const char* reason) {
  // Passing on the host's own reason keeps the help that came with it.
  if (std::string_view(&frame.need(reason)) != frame.error.what()) frame.error = Declined(reason);
  return OPWEAVE_FAILED;
}

const char* last_error(const opweave_call* /*call*/) {
  return current != nullptr ? current->error.what() : "no translation is running on this thread";
}

Value add_warning(Frame& frame, const char* message) {
  frame.emitter.journal().warn("plugin-warning", &frame.need(message));
  return {};
}
void warn(const opweave_call* call, const char* message) { guarded<add_warning>(call, message); }

opweave_value describe(Frame& frame, opweave_value handle, opweave_info* info) {
  if (frame.need(info).size < sizeof(opweave_info))
    frame.misuse("passed an opweave_info whose size is not set");
  const Value& value = frame.get(handle);
  const Model& model = frame.emitter.model();
  opweave_info known{};
  known.size = info->size;
  known.kind = static_cast<int32_t>(value.kind());
  known.dtype = static_cast<opweave_dtype>(dtype_of(value, model));
  known.is_constant = frame.emitter.builder().is_constant(value) ? 1 : 0;
  known.length = value.is_list() ? std::ssize(value.items()) : -1;
  if (value.is_number()) {
    const Range range = value.tensor() == no_tensor ? model.sizes.range(value.size()) : Range{0, 1};
    std::tie(known.lowest, known.highest) = std::pair(range.lowest, range.highest);
    std::tie(known.real, known.imag) = std::pair(value.number().real(), value.number().imag());
    known.length = 0;
  } else if (value.tensor() != no_tensor && model[value.tensor()].type.shape) {
    known.length = std::ssize(*model[value.tensor()].type.shape);
  }
  if (value.kind() == Kind::string) known.text = value.text().c_str();
  *info = known;
  return handle;
}

Value item(Frame& frame, opweave_value handle, size_t index) {
  const Value& value =
      frame.get_kind(handle, {Kind::list, Kind::complex_tensor}, "a list or a complex tensor");
  if (index >= (value.is_list() ? value.items().size() : 2)) {
    throw Declined(fmt::format("{} has no item {}", frame.emitter.describe(value),
                               static_cast<int64_t>(index)));
  }
  if (value.is_list()) return value.items()[index];
  return index == 0 ? value.tensor() : value.imag_tensor();
}

Value shape(Frame& frame, opweave_value handle) {
  if (frame.get(handle).is_number()) return Shape{};
  const std::optional<Shape>& sizes =
      frame.emitter.model()[frame.get_typed(handle).tensor()].type.shape;
  if (!sizes) throw Declined("the rank of a tensor is unknown");
  return *sizes;
}

Value contents(Frame& frame, opweave_value handle) {
  return contents_of(frame.emitter.builder(), frame.get(handle));
}

Value make_literal(Frame& frame, const opweave_info* given) {
  const opweave_info& info = frame.need(given);
  switch (info.kind) {
    case OPWEAVE_KIND_NONE:
      return {};
    case OPWEAVE_KIND_BOOL:
      return Value::boolean(info.lowest != 0);
    case OPWEAVE_KIND_INT:
      return Value::integer(info.lowest);
    case OPWEAVE_KIND_FLOAT:
      return Value::floating(info.real);
    case OPWEAVE_KIND_COMPLEX_NUMBER:
      return Value::complex_number({info.real, info.imag});
    case OPWEAVE_KIND_STRING:
      return Value::string(&frame.need(info.text));
    case OPWEAVE_KIND_DTYPE:
      return frame.dtype(info.dtype);
    default:
      frame.misuse(fmt::format("asked for a literal of kind {}", info.kind));
  }
}

Value make_list(Frame& frame, const opweave_value* items, size_t count) {
  return frame.get_all(items, count);
}

Value make_constant(Frame& frame, opweave_dtype code, const int64_t* sizes, size_t rank,
                    const void* elements) {
  const DType dtype = frame.dtype(code);
  if (dtype == DType::unknown || dtype == DType::string || is_complex(dtype) || rank > most_rank) {
    throw Declined("a constant needs a real dtype and a rank of at most 64");
  }
  std::vector<int64_t> shape;
  double bytes = std::max(bit_width(dtype) / 8, 1);
  for (size_t i = 0; i < rank; ++i)
    bytes *= static_cast<double>(shape.emplace_back((&frame.need(sizes))[i]));
  if (bytes > most_constant_bytes ||
      std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw Declined("a constant has a negative size, or more than 1 GiB");
  }
  const auto* first = bytes > 0 ? &frame.need(static_cast<const std::byte*>(elements)) : nullptr;
  std::vector<std::byte> data(first, first + static_cast<size_t>(bytes));
  return frame.emitter.builder().add_constant(
      TensorData::from_bytes(dtype, std::move(shape), std::move(data)));
}

Value make_complex(Frame& frame, opweave_value real, opweave_value imag) {
  const Value& first = frame.get_kind(real, {Kind::tensor}, "a real tensor");
  const Value& second = frame.get_kind(imag, {Kind::tensor}, "a real tensor");
  const DType dtype = dtype_of(first, frame.emitter.model());
  if (dtype != DType::float32 && dtype != DType::float64)
    throw Declined("complex tensors are of float32 or float64");
  refine(frame.emitter, second, {expected_like(first, frame.emitter.model())});
  return Value::complex_tensor(first.tensor(), second.tensor());
}

Value convert_to_tensor(Frame& frame, opweave_value handle, opweave_dtype code) {
  return to_tensor(frame.emitter, frame.get(handle), frame.dtype(code));
}

Value convert_to_scalar(Frame& frame, opweave_value handle) {
  return to_scalar(frame.emitter, frame.get(handle));
}

Value promoted_type(Frame& frame, opweave_value operands) {
  return result_type(frame.get_list(operands), frame.emitter.model());
}

Value size_arithmetic(Frame& frame, int32_t operation, opweave_value left, opweave_value right) {
  constexpr Size (Sizes::* operations[])(Size, Size) = {
      &Sizes::add, &Sizes::subtract, &Sizes::multiply, &Sizes::floor_divide, &Sizes::modulo,
      &Sizes::min, &Sizes::max,      &Sizes::less,     &Sizes::equal};
  if (operation < 0 || operation >= std::ssize(operations))
    frame.misuse("asked for an unknown operation on sizes");
  const Size a = to_size(frame.emitter, frame.get(left));
  const Size b = to_size(frame.emitter, frame.get(right));
  const Size result = (frame.emitter.builder().sizes().*operations[operation])(a, b);
  return operation >= OPWEAVE_SIZE_LESS ? Value::condition(result) : result;
}

Value state_type(Frame& frame, opweave_value handle, opweave_dtype code, opweave_value sizes) {
  const Value& value = frame.get_typed(handle);
  const Kind kind = is_complex(frame.dtype(code)) ? Kind::complex_tensor : value.kind();
  return refine(frame.emitter, value, {frame.stated(kind, code, sizes)});
}

Value invoke_op(Frame& frame, const opweave_invocation* given) {
  const opweave_invocation& asked = frame.need(given);
  if (asked.size < sizeof asked) frame.misuse("passed an opweave_invocation whose size is not set");
  Invocation invocation{.op = &frame.need(asked.op),
                        .arguments = {frame.get_all(asked.arguments, asked.argument_count)},
                        .output_count = asked.output_count,
                        .is_exact = (asked.flags & OPWEAVE_INVOKE_EXACT) != 0,
                        .plugin = &frame.plugin};
  for (size_t i = 0; asked.names != nullptr && i < asked.argument_count; ++i) {
    invocation.arguments.keywords.emplace_back(asked.names[i] != nullptr ? asked.names[i] : "");
  }
  return invoke(frame.dispatcher, invocation);
}

Value begin_subgraph(Frame& frame) {
  frame.emitter.builder().begin_subgraph();
  return {};
}

void require_open_subgraph(const Frame& frame) {
  if (frame.emitter.builder().depth() <= frame.depth)
    frame.misuse("used a subgraph that it has not begun");
}

Value subgraph_input(Frame& frame, int32_t kind, opweave_dtype code, opweave_value sizes) {
  require_open_subgraph(frame);
  const Kind held = kind == OPWEAVE_KIND_SEQUENCE ? Kind::sequence : Kind::tensor;
  const Expected expected =
      frame.stated(is_complex(frame.dtype(code)) ? Kind::complex_tensor : held, code, sizes);
  return refine(frame.emitter, frame.emitter.builder().add_input({}), {expected});
}

Value end_subgraph(Frame& frame, opweave_value outputs) {
  require_open_subgraph(frame);
  Graph graph;
  const auto declined =
      catch_decline([&] { graph = frame.emitter.end_graph(frame.get_list(outputs)); });
  if (!declined) return Value::subgraph(std::make_shared<Graph>(std::move(graph)));
  frame.emitter.builder().end_graph({});
  throw Declined(*declined);
}

Value call_graph(Frame& frame, opweave_value graph, opweave_value arguments) {
  return frame.get_kind(graph, {Kind::graph}, "a graph").closure()(frame.get_list(arguments));
}

Value assume_condition(Frame& frame, opweave_value tensor, opweave_value condition,
                       const char* reason) {
  Emitter& emitter = frame.emitter;
  const TensorId check =
      assume(emitter, frame.get_kind(condition, {Kind::boolean}, "a bool"), &frame.need(reason));
  if (tensor == OPWEAVE_NONE) return {};
  const Value value = frame.get_typed(tensor);
  const TensorId real = wait_for(emitter, value.tensor(), {check});
  if (value.kind() != Kind::complex_tensor) return Value::held_in(value.kind(), real);
  return Value::complex_tensor(real, wait_for(emitter, value.imag_tensor(), {check}));
}

opweave_value fail(Frame& frame, const char* reason) {
  if (frame.options != nullptr) throw Error(std::string("it throws: ") + &frame.need(reason));
  return decline(frame, reason);
}

Value option(Frame& frame, const char* name) {
  const std::string wanted = &frame.need(name);
  if (frame.options == nullptr || !frame.options->contains(wanted))
    frame.misuse("asked for '" + wanted + "', which is no option of a running pass,");
  return frame.options->at(wanted);
}

Value producer(Frame& frame, opweave_value handle) {
  Builder& builder = frame.emitter.builder();
  const Value& value = frame.get(handle);
  const Node* node = value.kind() == Kind::tensor ? builder.origin(value.tensor()) : nullptr;
  if (node == nullptr) return {};
  const Call call = call_of(builder, frame.dispatcher.registry(), *node);
  return Values{Value::string(call.signature->name),
                mapped(call.signature->parameter_names(), Value::string), call.arguments};
}

Value users(Frame& frame, opweave_value handle) {
  auto& all = frame.dispatcher.users();
  if (!all) throw Declined("only in a pass is it known who uses a tensor");
  return mapped((*all)[frame.get_typed(handle).tensor()], Value::string);
}

Value magnitude(Frame& frame, opweave_value handle) {
  return magnitude_of(frame.emitter.builder(), frame.get(handle));
}

Value transform(Frame& frame, opweave_value sources, opweave_value results, opweave_kernel kernel,
                const void* parameters, size_t size) {
  if (kernel == nullptr) frame.misuse("passed a null pointer");
  const char* bytes = size > 0 ? &frame.need(static_cast<const char*>(parameters)) : "";
  return transform_weights(
      frame.emitter.builder(), frame.get_list(sources), frame.get_list(results),
      {kernel, std::string(bytes, size), frame.plugin.name(), frame.dispatcher.settings().stage});
}

}  // namespace

const opweave_host& host_table() {
  static constexpr opweave_host table = {.size = sizeof(opweave_host),
                                         .abi_version = OPWEAVE_ABI_VERSION,
                                         .register_function = register_function,
                                         .decline = guarded<decline>,
                                         .last_error = last_error,
                                         .warn = warn,
                                         .describe = guarded<describe>,
                                         .item = guarded<item>,
                                         .shape = guarded<shape>,
                                         .contents = guarded<contents>,
                                         .make_literal = guarded<make_literal>,
                                         .make_list = guarded<make_list>,
                                         .make_constant = guarded<make_constant>,
                                         .make_complex = guarded<make_complex>,
                                         .to_tensor = guarded<convert_to_tensor>,
                                         .to_scalar = guarded<convert_to_scalar>,
                                         .result_type = guarded<promoted_type>,
                                         .size_arithmetic = guarded<size_arithmetic>,
                                         .state_type = guarded<state_type>,
                                         .invoke = guarded<invoke_op>,
                                         .begin_subgraph = guarded<begin_subgraph>,
                                         .subgraph_input = guarded<subgraph_input>,
                                         .end_subgraph = guarded<end_subgraph>,
                                         .call_graph = guarded<call_graph>,
                                         .assume = guarded<assume_condition>,
                                         .fail = guarded<fail>,
                                         .option = guarded<option>,
                                         .producer = guarded<producer>,
                                         .users = guarded<users>,
                                         .magnitude = guarded<magnitude>,
                                         .transform = guarded<transform>};
  return table;
}

Value call_function(Dispatcher& dispatcher, Plugin& plugin, const std::string& name,
                    const Call& call) {
  static std::atomic<uint32_t> serials = 0;
  plugin.open_library(host_table());
  const Translation& translation = plugin.translation(name);
  Emitter& emitter = dispatcher.emitter();
  Frame frame{dispatcher,
              emitter,
              plugin,
              (serials++ % UINT32_MAX) + uint64_t{1},
              emitter.builder().depth(),
              call.options};
  const auto names =
      mapped(call.signature->parameters, [](auto& each) { return each.name.c_str(); });
  const auto handles = mapped(call.arguments, [&](const Value& each) { return frame.put(each); });
  frame.call = {sizeof(opweave_call),
                emitter.model().opset,
                call.signature->name.c_str(),
                names.data(),
                handles.data(),
                handles.size(),
                call.signature->positional_count,
                call.result_count,
                0};
  if (dispatcher.settings().assumes_finite) frame.call.flags |= OPWEAVE_CALL_FINITE;
  if (dispatcher.registry().target().is_half_only()) frame.call.flags |= OPWEAVE_CALL_HALF_ONLY;

  const Setting running(current, &frame);
  const opweave_value result = translation.function(&frame.call, translation.data);
  if (frame.fatal) std::rethrow_exception(frame.fatal);
  if (result != OPWEAVE_FAILED && emitter.builder().depth() != frame.depth)
    frame.misuse("left a subgraph open");
  return frame.get(result);
}

}  // namespace opweave::core
