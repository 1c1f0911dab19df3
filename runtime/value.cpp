#include "runtime/value.hpp"

#include <bit>
#include <charconv>
#include <map>
#include <stdexcept>

namespace opweave::runtime {
namespace {

using Base = Type::Base;

[[noreturn]] void mismatch(const Type& type) {
  throw std::runtime_error("it is no " + (type.is_list() ? "list" : type.name));
}

std::string unquote(std::string_view text) {
  constexpr std::string_view letters = "abfnrtv";
  constexpr std::string_view controls = "\a\b\f\n\r\t\v";
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] != '\\') {
      plain += text[i];
    } else if (const char next = text[++i]; next >= '0' && next <= '7') {
      plain += static_cast<char>(std::stoi(std::string(text.substr(i, 3)), nullptr, 8));
      i += 2;
    } else {
      const size_t control = letters.find(next);
      plain += control == std::string_view::npos ? next : controls[control];
    }
  }
  return plain;
}

Values numbers_in(const Tensor& tensor) {
  Values numbers;
  if (tensor.dtype() == aoti_torch_dtype_bool()) {
    for (const int64_t each : tensor.elements<int64_t>()) numbers.push_back({each != 0});
  } else if (tensor.is_whole()) {
    for (const int64_t each : tensor.elements<int64_t>()) numbers.push_back({each});
  } else {
    for (const double each : tensor.elements<double>()) numbers.push_back({each});
  }
  return numbers;
}

Value coerce_list(const Value& value, const Type& type) {
  Values items;
  if (const auto* given = value.as<Values>()) {
    items = *given;
  } else if (const auto* tensor = value.as<Tensor>();
             tensor != nullptr && tensor->sizes().size() == 1 &&
             (type.base != Base::tensor || tensor->sizes()[0] == 0)) {
    items = numbers_in(*tensor);
  } else if (type.length > 0) {
    items.assign(type.length, value);
  } else {
    mismatch(type);
  }
  for (Value& item : items) item = coerce(item, type.inner());
  return {std::move(items)};
}

Value coerce_tensor(const Value& value, const Type& type) {
  if (value.as<Tensor>() != nullptr) return value;
  if (const auto* number = value.as<bool>()) return {Tensor::of(*number)};
  if (const auto* number = value.as<int64_t>()) return {Tensor::of(*number)};
  if (const auto* number = value.as<double>()) return {Tensor::of(*number)};
  mismatch(type);
}

Value coerce_number(Value value, const Type& type) {
  if (const auto* tensor = value.as<Tensor>(); tensor != nullptr && tensor->sizes().empty())
    value = numbers_in(*tensor)[0];
  if (const auto* truth = value.as<bool>()) value = {int64_t{*truth}};
  if (value.as<double>() != nullptr && type.base == Base::floating) return value;
  const auto* whole = value.as<int64_t>();
  if (whole == nullptr) mismatch(type);
  if (type.base == Base::floating) return {static_cast<double>(*whole)};
  return type.base == Base::boolean ? Value{int64_t{*whole != 0}} : value;
}

Value coerce_enum(const Value& value, const Type& type) {
  static const std::map<std::string, int32_t (*)()> layouts_and_formats = {
      {"strided", aoti_torch_layout_strided},
      {"contiguous_format", aoti_torch_memory_format_contiguous_format},
      {"preserve_format", aoti_torch_memory_format_preserve_format},
      {"channels_last", aoti_torch_memory_format_channels_last},
      {"channels_last_3d", aoti_torch_memory_format_channels_last_3d}};
  const auto* name = value.as<std::string>();
  if (name == nullptr) return coerce_number(value, type);
  if (type.base == Base::dtype) return {int64_t{dtype_named(*name)}};
  const auto found = layouts_and_formats.find(*name);
  if (found == layouts_and_formats.end()) mismatch(type);
  return {int64_t{found->second()}};
}

// Whichever device the model was on, its tensors are on the CPU now. An index of -1 is none.
Value cpu_device() { return {int64_t{aoti_torch_device_type_cpu()} << 32 | 0xFFFFFFFF}; }

template <class T>
T* pointer_in(StableIValue slot) {
  return std::bit_cast<T*>(slot);  // NOLINT(bugprone-bitwise-pointer-cast)
}

}  // namespace

Value parse_default(const std::string& text) {
  if (text == "None") return {};
  if (text == "True" || text == "False") return {text == "True"};
  if (text.starts_with('"')) return {unquote(text)};
  if (text.starts_with('[')) {
    Values items;
    for (const std::string& item : split_outside_brackets(text.substr(1, text.size() - 2), ','))
      items.push_back(parse_default(item));
    return {std::move(items)};
  }
  if (text.find_first_not_of("-0123456789") == std::string::npos) return {std::stol(text)};
  double number = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? Value{number} : Value{text};
}

Value coerce(const Value& value, const Type& type) {
  if (type.is_optional()) return value.is_none() ? value : coerce(value, type.inner());
  if (type.is_list()) return coerce_list(value, type);
  switch (type.base) {
    case Base::tensor:
    case Base::number:
      return coerce_tensor(value, type);
    case Base::integer:
    case Base::floating:
    case Base::boolean:
      return coerce_number(value, type);
    case Base::dtype:
    case Base::layout:
    case Base::memory_format:
      return coerce_enum(value, type);
    case Base::device:
      return cpu_device();
    case Base::string:
      if (value.as<std::string>() != nullptr) return value;
      break;
    case Base::other:
      break;
  }
  mismatch(type);
}

StableIValue to_stack(const Value& value, const Type& type) {
  if (value.is_none()) return 0;
  if (type.is_optional()) {
    StableIValue* box = nullptr;
    check(torch_new_stable_ivalue(&box));
    *box = to_stack(value, type.inner());
    return std::bit_cast<StableIValue>(box);
  }
  if (const auto* items = value.as<Values>()) {
    StableListHandle list = nullptr;
    check(torch_new_list_reserve_size(items->size(), &list));
    for (const Value& item : *items)
      check(torch_list_push_back(list, to_stack(item, type.inner())));
    return std::bit_cast<StableIValue>(list);
  }
  if (const auto* text = value.as<std::string>()) {
    StringHandle handle = nullptr;
    check(torch_new_string_handle(text->data(), text->size(), &handle));
    return std::bit_cast<StableIValue>(handle);
  }
  if (const auto* tensor = value.as<Tensor>())
    return std::bit_cast<StableIValue>(tensor->new_handle());
  if (const auto* number = value.as<double>()) return std::bit_cast<StableIValue>(*number);
  return std::bit_cast<StableIValue>(std::get<int64_t>(value.held));
}

Value from_stack(StableIValue slot, const Type& type) {
  if (type.is_optional()) {
    if (slot == 0) return {};
    const StableIValue inner = *pointer_in<StableIValue>(slot);
    check(torch_delete_stable_ivalue(pointer_in<StableIValue>(slot)));
    return from_stack(inner, type.inner());
  }
  if (type.is_list()) {
    const std::shared_ptr<StableListOpaque> list(pointer_in<StableListOpaque>(slot),
                                                 torch_delete_list);
    size_t length = 0;
    check(torch_list_size(list.get(), &length));
    Values items;
    for (size_t i = 0; i < length; ++i) {
      check(torch_list_get_item(list.get(), i, &slot));
      items.push_back(from_stack(slot, type.inner()));
    }
    return {std::move(items)};
  }
  switch (type.base) {
    case Base::tensor:
    case Base::number: {
      const Tensor tensor(pointer_in<AtenTensorOpaque>(slot));
      return tensor.is_defined() ? Value{tensor} : Value{};
    }
    case Base::integer:
      return {Tensor::of(std::bit_cast<int64_t>(slot))};
    case Base::floating:
      return {Tensor::of(std::bit_cast<double>(slot))};
    case Base::boolean:
      return {Tensor::of((slot & 1) != 0)};
    default:
      throw std::runtime_error("it returns a " + type.name + ", which no tensor can hold");
  }
}

}  // namespace opweave::runtime
