// The kernel of org.pytorch.aten::ATen, as a custom-op library for ONNX Runtime.
#include <algorithm>
#include <stdexcept>

#include "runtime/operator.hpp"

namespace opweave::runtime {
namespace {

template <class Work>
OrtStatus* status_of(const std::string& op, const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, (op + ": " + error.what()).c_str());
  }
}

/// Empty if the node has no such attribute.
template <class Read>
auto optional_attribute(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const Ort::Exception&) {
    return {};
  }
}

std::string text_attribute(Ort::ConstKernelInfo info, const char* name) {
  return optional_attribute([&] { return info.GetAttribute<std::string>(name); });
}

std::string op_name(Ort::ConstKernelInfo info) {
  const std::string name = text_attribute(info, "operator");
  return name.find("::") == std::string::npos ? "aten::" + name : name;
}

std::vector<std::string> input_labels(Ort::ConstKernelInfo info) {
  std::vector<std::string> labels = split_outside_brackets(text_attribute(info, "arguments"), ',');
  while (labels.size() < info.GetInputCount()) labels.push_back(std::to_string(labels.size()));
  return labels;
}

class Kernel {
 public:
  explicit Kernel(Ort::ConstKernelInfo info)
      : name_(op_name(info)),
        complex_inputs_(
            optional_attribute([&] { return info.GetAttributes<int64_t>("complex_inputs"); })),
        op_(name_, text_attribute(info, "overload_name"), input_labels(info)) {
    for (size_t i = 0; i < info.GetOutputCount(); ++i)
      is_wanted_.push_back(!info.GetOutputName(i).empty());
  }

  // NOLINTNEXTLINE(readability-identifier-naming)
  OrtStatus* ComputeV2(OrtKernelContext* context) const {
    return status_of(name_, [&] { compute(Ort::KernelContext(context)); });
  }

 private:
  Value read_input(Ort::KernelContext context, size_t position) const {
    const Ort::ConstValue input = context.GetInput(position);
    if (input.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
      return {input.GetStringTensorElement(0)};
    return {Tensor::copy_of(input, std::ranges::count(complex_inputs_, position) > 0)};
  }

  void compute(Ort::KernelContext context) const {
    Values inputs;
    for (size_t i = 0; i < context.GetInputCount(); ++i) inputs.push_back(read_input(context, i));
    const Values results = op_.call(inputs);
    if (results.size() != is_wanted_.size()) {
      throw std::runtime_error("it gives " + std::to_string(results.size()) +
                               " results and written arguments, but the node has " +
                               std::to_string(is_wanted_.size()) +
                               " outputs; export the model with the op's signature known");
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const auto* tensor = results[i].as<Tensor>();
      if (tensor != nullptr && is_wanted_[i]) tensor->copy_to_output(context, i);
    }
  }

  std::string name_;
  std::vector<int64_t> complex_inputs_;
  Operator op_;
  std::vector<bool> is_wanted_;
};

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
/// The types of its outputs are those that the model states.
struct Definition : Ort::CustomOpBase<Definition, Kernel, true> {
  static const char* GetName() { return "ATen"; }
  static size_t GetInputTypeCount() { return 1; }
  static size_t GetOutputTypeCount() { return 1; }
  static ONNXTensorElementDataType GetInputType(size_t /*position*/) {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  }
  static ONNXTensorElementDataType GetOutputType(size_t /*position*/) {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  }
  static OrtCustomOpInputOutputCharacteristic GetInputCharacteristic(size_t /*position*/) {
    return INPUT_OUTPUT_VARIADIC;
  }
  static OrtCustomOpInputOutputCharacteristic GetOutputCharacteristic(size_t /*position*/) {
    return INPUT_OUTPUT_VARIADIC;
  }
  static int GetVariadicInputMinArity() { return 0; }
  static bool GetVariadicInputHomogeneity() { return false; }
  static bool GetVariadicOutputHomogeneity() { return false; }

  static OrtStatus* CreateKernelV2(const OrtApi& /*api*/, const OrtKernelInfo* given,
                                   void** kernel) {
    const Ort::ConstKernelInfo info(given);
    return status_of(op_name(info), [&] { *kernel = new Kernel(info); });
  }
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

}  // namespace
}  // namespace opweave::runtime

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    const std::string needed = "1." + std::to_string(ORT_API_VERSION);
    return base->GetApi(1)->CreateStatus(
        ORT_FAIL, ("opweave's runtime library needs ONNX Runtime " + needed + " or newer").c_str());
  }
  Ort::InitApi(api);
  static const opweave::runtime::Definition definition;
  static const Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain made("org.pytorch.aten");
    made.Add(&definition);
    return made;
  }();
  return api->AddCustomOpDomain(options, domain);
}
