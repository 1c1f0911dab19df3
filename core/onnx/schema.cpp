#include "core/onnx/schema.hpp"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/operator_sets.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

using Kind = OnnxSchema::AttributeSpec::Kind;
constexpr int64_t most_inferred_elements = 64;

/// ONNX's own registry would build all 600 at once, which takes longer than most conversions do, so
/// each is built when it is needed.
struct OnnxDefinition {
  std::string_view op;
  int since;
  onnx::OpSchema (*make)();
};

// The address of ONNX's own function would make the loader look up all of them at start-up.
template <class Name>
onnx::OpSchema make() {
  return onnx::GetOpSchema<Name>();
}

/// Every version of every op of the default domain, the oldest first.
const auto& onnx_definitions() {
  static const auto by_op = [] {
    std::vector<OnnxDefinition> all = {
#define OPWEAVE_DEFINITION(domain, since, op) \
  {#op, since, make<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op)>},
#include "onnx_definitions.inc"
#undef OPWEAVE_DEFINITION
    };
    std::ranges::sort(all, {}, &OnnxDefinition::since);
    std::unordered_map<std::string_view, std::vector<OnnxDefinition>> versions;
    for (const OnnxDefinition& each : all) versions[each.op].push_back(each);
    return versions;
  }();
  return by_op;
}

OnnxSchema::Formal convert(const onnx::OpSchema::FormalParameter& parameter) {
  OnnxSchema::Formal formal{
      .name = parameter.GetName(),
      .type_variable = parameter.GetIsHomogeneous() ? parameter.GetTypeStr() : "",
      .is_optional = parameter.GetOption() == onnx::OpSchema::Optional,
      .is_variadic = parameter.GetOption() == onnx::OpSchema::Variadic};
  for (const onnx::DataType type : parameter.GetTypes()) {
    const auto bit_if_in = [&](std::string_view opening) -> uint64_t {
      if (!type->starts_with(opening)) return 0;
      const std::string name = type->substr(opening.size(), type->find(')') - opening.size());
      const int code = onnx::PrimitiveTypeNameMap::Lookup(name);
      return code == 0 ? 0 : uint64_t{1} << code;
    };
    formal.tensor_dtypes |= bit_if_in("tensor(");
    formal.sequence_dtypes |= bit_if_in("seq(tensor(");
  }
  return formal;
}

OnnxSchema::AttributeSpec convert(const onnx::OpSchema::Attribute& attribute) {
  const onnx::AttributeProto& given = attribute.default_value;
  const auto spec = [&](Kind kind, std::optional<Attribute::Value> value = {}) {
    if (!given.has_type()) value.reset();
    return OnnxSchema::AttributeSpec{attribute.name, kind, attribute.required, std::move(value)};
  };
  switch (attribute.type) {
    case onnx::AttributeProto::INT:
      return spec(Kind::integer, given.i());
    case onnx::AttributeProto::FLOAT:
      return spec(Kind::real, given.f());
    case onnx::AttributeProto::STRING:
      return spec(Kind::string, given.s());
    case onnx::AttributeProto::INTS:
      return spec(Kind::integers, std::vector<int64_t>(given.ints().begin(), given.ints().end()));
    case onnx::AttributeProto::FLOATS:
      return spec(Kind::reals, std::vector<float>(given.floats().begin(), given.floats().end()));
    case onnx::AttributeProto::STRINGS:
      return spec(Kind::strings,
                  std::vector<std::string>(given.strings().begin(), given.strings().end()));
    case onnx::AttributeProto::TENSOR:
      return spec(Kind::tensor);
    case onnx::AttributeProto::GRAPH:
      return spec(Kind::graph);
    default:
      return spec(Kind::other);
  }
}

OnnxSchema convert(onnx::OpSchema definition) {
  definition.Finalize();
  OnnxSchema schema;
  schema.op = definition.Name();
  schema.since = definition.SinceVersion();
  schema.is_deprecated = definition.Deprecated();
  schema.min_outputs = static_cast<size_t>(definition.min_output());
  for (const auto& input : definition.inputs()) schema.inputs.push_back(convert(input));
  for (const auto& output : definition.outputs()) schema.outputs.push_back(convert(output));
  for (const auto& entry : definition.attributes())
    schema.attributes.push_back(convert(entry.second));
  std::ranges::sort(schema.attributes, {}, &OnnxSchema::AttributeSpec::name);
  schema.definition = std::make_shared<onnx::OpSchema>(std::move(definition));
  return schema;
}

void fill(onnx::TensorProto& proto, const TensorData& data) {
  proto.set_data_type(static_cast<int32_t>(data.dtype));
  for (const int64_t size : data.shape) proto.add_dims(size);
  if (data.element_count() > most_inferred_elements) return;
  const std::vector<std::byte> bytes = data.bytes();
  proto.set_raw_data(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

/// Shows ONNX one node. A symbolic size goes by its position in `symbols_`.
class NodeInference final : public onnx::InferenceContext {
 public:
  NodeInference(const Node& node, const Model& model)
      : node_(node),
        inputs_(node.inputs.size()),
        data_(node.inputs.size()),
        outputs_(node.outputs.size()) {
    for (const Attribute& attribute : node.attributes) {
      onnx::AttributeProto& proto = attributes_[attribute.name];
      proto.set_name(attribute.name);
      std::visit([&](const auto& value) { set(proto, value); }, attribute.value);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == no_tensor) continue;
      const Tensor& tensor = model[node.inputs[i]];
      describe(inputs_[i], tensor.type);
      if (tensor.data && !tensor.is_weight &&
          tensor.data->element_count() <= most_inferred_elements) {
        fill(data_[i], *tensor.data);
      }
    }
  }

  Type result(size_t position, Sizes& sizes) const {
    const onnx::TypeProto& proto = outputs_[position];
    const bool is_sequence = proto.has_sequence_type();
    const auto& tensor = (is_sequence ? proto.sequence_type().elem_type() : proto).tensor_type();
    Type type{.dtype = static_cast<DType>(tensor.elem_type()), .is_sequence = is_sequence};
    if (!tensor.has_shape()) return type;
    Shape& shape = type.shape.emplace();
    for (const auto& dim : tensor.shape().dim()) {
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        shape.emplace_back(dim.dim_value());
      } else {
        shape.push_back(dim.has_dim_param() ? symbols_.at(std::stoul(dim.dim_param()))
                                            : sizes.unknown());
      }
    }
    return type;
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = attributes_.find(name);
    return found == attributes_.end() ? nullptr : &found->second;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_.inputs.at(index) == no_tensor ? nullptr : &inputs_[index];
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    return data_.at(index).has_data_type() ? &data_[index] : nullptr;
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override {
    return nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override {
    return nullptr;
  }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override {
    return nullptr;
  }

 private:
  template <class T>
  static void set(onnx::AttributeProto& proto, const T& value) {
    if constexpr (std::is_same_v<T, std::shared_ptr<const TensorData>>) {
      proto.set_type(onnx::AttributeProto::TENSOR);
      fill(*proto.mutable_t(), *value);
    } else if constexpr (std::is_arithmetic_v<T> || std::ranges::range<T>) {
      proto = onnx::MakeAttribute(std::string(proto.name()), value);
    }
  }

  void describe(onnx::TypeProto& proto, const Type& type) {
    auto* tensor = (type.is_sequence ? proto.mutable_sequence_type()->mutable_elem_type() : &proto)
                       ->mutable_tensor_type();
    tensor->set_elem_type(static_cast<int32_t>(type.dtype));
    if (!type.shape) return;
    onnx::TensorShapeProto* shape = tensor->mutable_shape();
    for (const Size size : *type.shape) {
      if (size.is_static()) {
        shape->add_dim()->set_dim_value(size.value());
        continue;
      }
      const auto position = std::ranges::find(symbols_, size) - symbols_.begin();
      if (std::cmp_equal(position, symbols_.size())) symbols_.push_back(size);
      shape->add_dim()->set_dim_param(std::to_string(position));
    }
  }

  const Node& node_;
  std::map<std::string, onnx::AttributeProto> attributes_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TensorProto> data_;
  std::vector<onnx::TypeProto> outputs_;
  Shape symbols_;
};

}  // namespace

const OnnxSchema::Formal* OnnxSchema::formal_at(const std::vector<Formal>& all, size_t position) {
  if (position < all.size()) return &all[position];
  return !all.empty() && all.back().is_variadic ? &all.back() : nullptr;
}

const OnnxSchema::AttributeSpec* OnnxSchema::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &AttributeSpec::name);
  return found == attributes.end() ? nullptr : &*found;
}

const OnnxSchema* find_onnx_schema(std::string_view op, int opset) {
  const auto known = onnx_definitions().find(op);
  if (known == onnx_definitions().end()) return nullptr;
  const std::vector<OnnxDefinition>& versions = known->second;
  const auto later = std::ranges::upper_bound(versions, opset, {}, &OnnxDefinition::since);
  if (later == versions.begin()) return nullptr;
  const OnnxDefinition* definition = &*std::prev(later);

  static std::mutex mutex;
  static std::map<const OnnxDefinition*, OnnxSchema> built;
  const std::scoped_lock lock(mutex);
  auto found = built.find(definition);
  if (found == built.end()) found = built.emplace(definition, convert(definition->make())).first;
  return &found->second;
}

std::vector<std::string> onnx_op_names() {
  std::vector<std::string> names;
  for (const auto& [op, versions] : onnx_definitions()) names.emplace_back(op);
  std::ranges::sort(names);
  return names;
}

std::vector<Type> infer_with_onnx(const OnnxSchema& schema, const Node& node, Model& model) {
  NodeInference inference(node, model);
  try {
    schema.definition->GetTypeAndShapeInferenceFunction()(inference);
  } catch (const std::exception& error) {
    throw Declined("ONNX rejects this " + node.op + " node: " + error.what());
  }
  std::vector<Type> types;
  for (size_t i = 0; i < node.outputs.size(); ++i)
    types.push_back(inference.result(i, model.sizes));
  return types;
}

}  // namespace opweave::core
