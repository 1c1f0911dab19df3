// Turns a model into ONNX's wire format, with room left for the contents of its tensors.
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <onnx/defs/attr_proto_util.h>

#include <array>

#include "core/diagnostics/error.hpp"
#include "core/tensor/lazy.hpp"
#include "core/write/file_plan.hpp"

namespace opweave::core {
namespace {

constexpr uint64_t protobuf_limit = (uint64_t{1} << 31) - 1;

/// What opens a field that holds `length` bytes. Protobuf takes fields in any order, so one can be
/// added to a message that is already serialised.
std::string field_header(int number, uint64_t length) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint32_t length_delimited = 2;
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(
      (static_cast<uint32_t>(number) << 3) | length_delimited, bytes.data());
  end = CodedOutputStream::WriteVarint64ToArray(length, end);
  return {bytes.data(), end};
}

/// What goes into `raw_data`.
TensorData raw_data(const TensorData& data) {
  return bit_width(data.dtype) < 8 ? pack_lazily(data) : data;
}

std::string load(const TensorData& data) {
  const std::vector<std::byte> bytes = data.bytes();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void describe(const TensorData& data, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int32_t>(data.dtype));
  proto.mutable_dims()->Add(data.shape.begin(), data.shape.end());
}

void fill(const TensorData& data, onnx::TensorProto& proto) {
  describe(data, proto);
  if (data.dtype == DType::string) {
    proto.add_string_data(load(data));
  } else {
    proto.set_raw_data(load(raw_data(data)));
  }
}

/// Fills in graphs, all but their initializers, which it only lists.
class GraphEncoder {
 public:
  explicit GraphEncoder(const Model& model) : model_(model), seen_(model.tensors.size()) {}

  const std::vector<TensorId>& initializers() const { return initializers_; }

  void encode(const Graph& graph, const std::string& name, onnx::GraphProto& proto) {
    proto.set_name(name);
    for (const TensorId input : graph.inputs) encode_value(input, *proto.add_input());
    // Outputs have their types at the boundary, and need no value_info.
    for (const TensorId output : graph.outputs) {
      if (!model_[output].data) seen_[static_cast<size_t>(output)] = true;
    }
    for (const Node& node : graph.nodes) {
      encode_node(node, *proto.add_node());
      for (const TensorId output : node.outputs) {
        if (output == no_tensor || seen_[static_cast<size_t>(output)]) continue;
        if (model_[output].type.dtype == DType::unknown) continue;
        encode_value(output, *proto.add_value_info());
      }
    }
    for (const TensorId output : graph.outputs) encode_value(output, *proto.add_output());
  }

 private:
  std::string_view use(TensorId id) {
    if (id == no_tensor) return "";
    if (model_[id].data && !seen_[static_cast<size_t>(id)]) {
      seen_[static_cast<size_t>(id)] = true;
      initializers_.push_back(id);
    }
    return model_[id].name;
  }

  const std::string& name_of(Size size) {
    const auto [found, is_new] = size_names_.try_emplace(size);
    if (is_new) found->second = model_.sizes.format(size);
    return found->second;
  }

  void encode_value(TensorId id, onnx::ValueInfoProto& proto) {
    proto.set_name(use(id));
    if (model_[id].type.dtype != DType::unknown) encode_type(model_[id].type, proto.mutable_type());
  }

  void encode_type(const Type& type, onnx::TypeProto* holder) {
    if (type.is_optional) holder = holder->mutable_optional_type()->mutable_elem_type();
    if (type.is_sequence) holder = holder->mutable_sequence_type()->mutable_elem_type();
    onnx::TypeProto::Tensor& tensor = *holder->mutable_tensor_type();
    tensor.set_elem_type(static_cast<int32_t>(type.dtype));
    if (!type.shape) return;
    onnx::TensorShapeProto& shape = *tensor.mutable_shape();
    for (const Size size : *type.shape) {
      onnx::TensorShapeProto::Dimension& dim = *shape.add_dim();
      if (size.is_static()) {
        dim.set_dim_value(size.value());
      } else if (!type.is_sequence || model_.sizes.only_from(size, Sizes::Origin::input)) {
        // A name would claim that all tensors of a sequence agree in a size that nothing is known
        // of.
        dim.set_dim_param(name_of(size));
      }
    }
  }

  void encode_node(const Node& node, onnx::NodeProto& proto) {
    for (const TensorId input : node.inputs) proto.add_input(use(input));
    for (const TensorId output : node.outputs) proto.add_output(use(output));
    if (!node.name.empty()) proto.set_name(node.name);
    proto.set_op_type(node.op);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    for (const Attribute& attribute : node.attributes) {
      onnx::AttributeProto& encoded = *proto.add_attribute();
      encoded.set_name(attribute.name);
      std::visit([&](const auto& value) { set(value, encoded); }, attribute.value);
    }
  }

  template <class T>
  void set(const T& value, onnx::AttributeProto& proto) {
    if constexpr (std::is_same_v<T, std::shared_ptr<Graph>>) {
      proto.set_type(onnx::AttributeProto::GRAPH);
      encode(*value, fmt::format("{}_{}", proto.name(), subgraph_count_++), *proto.mutable_g());
    } else if constexpr (std::is_same_v<T, std::shared_ptr<const TensorData>>) {
      proto.set_type(onnx::AttributeProto::TENSOR);
      fill(*value, *proto.mutable_t());
    } else if constexpr (std::is_same_v<T, Type>) {
      proto.set_type(onnx::AttributeProto::TYPE_PROTO);
      encode_type(value, proto.mutable_tp());
    } else {
      proto = onnx::MakeAttribute(std::string(proto.name()), value);
    }
  }

  const Model& model_;
  std::vector<bool> seen_;
  std::vector<TensorId> initializers_;
  std::map<Size, std::string> size_names_;
  size_t subgraph_count_ = 0;
};

/// Shape inference cannot see into external data, so what may be a shape or a list of sizes stays.
bool stays_inline(DType dtype, size_t rank, uint64_t bytes) {
  const bool may_be_sizes = dtype == DType::int64 && rank == 1;
  return dtype == DType::string || bytes < (may_be_sizes ? 64 << 10 : 1 << 10);
}

TensorData as_tensor(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  const auto count = static_cast<int64_t>(owner->size());
  return {DType::uint8, {count}, {1}, 0, borrow_bytes(std::as_bytes(std::span(*owner)), owner)};
}

void store_externally(const TensorData& raw, const std::string& data_name, FilePlan& file,
                      onnx::TensorProto& proto) {
  // Runtimes can map a tensor that starts on a page.
  const uint64_t alignment = raw.byte_count() >= (64 << 10) ? 4096 : 64;
  file.size += (alignment - (file.size % alignment)) % alignment;
  const auto note = [&](const char* key, const std::string& value) {
    onnx::StringStringEntryProto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  note("location", data_name);
  note("offset", std::to_string(file.size));
  note("length", std::to_string(raw.byte_count()));
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  file.append(raw);
}

/// Appends an initializer to a graph. `data_name` is empty if all must be inline.
void append_initializer(const Tensor& tensor, const std::string& data_name, FilePlan& graph,
                        FilePlan& data_file) {
  onnx::TensorProto proto;
  proto.set_name(tensor.name);
  const TensorData raw = raw_data(*tensor.data);
  bool is_spliced = false;
  if (stays_inline(tensor.data->dtype, tensor.data->shape.size(), tensor.data->byte_count())) {
    fill(*tensor.data, proto);
  } else {
    describe(*tensor.data, proto);
    is_spliced = data_name.empty();
    if (!is_spliced) store_externally(raw, data_name, data_file, proto);
  }
  std::string head = proto.SerializeAsString();
  if (is_spliced) head += field_header(onnx::TensorProto::kRawDataFieldNumber, raw.byte_count());
  const uint64_t length = head.size() + (is_spliced ? raw.byte_count() : 0);
  graph.append(field_header(onnx::GraphProto::kInitializerFieldNumber, length) + head);
  if (is_spliced) graph.append(raw);
}

template <class Proto>
void add_imports(const Model& model, Proto& proto) {
  const auto add = [&](const std::string& domain, int version) {
    onnx::OperatorSetIdProto& entry = *proto.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  };
  add("", model.opset);
  for (const auto& [domain, version] : model.domains) add(domain, version);
}

void encode_function(const Model& model, const Function& function, onnx::FunctionProto& proto) {
  onnx::GraphProto body;
  GraphEncoder(model).encode(function.body, function.name, body);
  proto.set_name(function.name);
  proto.set_domain(function.domain);
  for (const onnx::ValueInfoProto& input : body.input()) proto.add_input(input.name());
  for (const onnx::ValueInfoProto& output : body.output()) proto.add_output(output.name());
  proto.mutable_node()->Swap(body.mutable_node());
  add_imports(model, proto);
}

/// All of the model but its graph.
std::string encode_preamble(const Model& model) {
  onnx::ModelProto proto;
  proto.set_ir_version(model.ir_version);
  proto.set_producer_name("opweave");
  proto.set_producer_version(OPWEAVE_VERSION);
  for (const auto& [key, value] : model.metadata) {
    auto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  add_imports(model, proto);
  for (const Function& function : model.functions) {
    encode_function(model, function, *proto.add_functions());
  }
  return proto.SerializeAsString();
}

void check_fits(uint64_t bytes) {
  if (bytes <= protobuf_limit) return;
  throw Error(fmt::format("the model takes {:.2f} GiB, but one ONNX file holds under 2 GiB",
                          static_cast<double>(bytes) / 0x1p30),
              "write it to a path, and leave external data on");
}

}  // namespace

void FilePlan::append(TensorData data) {
  const uint64_t position = size;
  size += data.byte_count();
  if (size != position) parts.push_back({position, std::move(data)});
}

void FilePlan::append(std::string bytes) { append(as_tensor(std::move(bytes))); }

EncodedModel encode_model(const Model& model, uint64_t external_from,
                          const std::string& data_name) {
  google::protobuf::Arena arena;
  onnx::GraphProto& proto = *google::protobuf::Arena::Create<onnx::GraphProto>(&arena);
  GraphEncoder encoder(model);
  encoder.encode(model.graph, "main", proto);
  std::string nodes;
  if (!proto.SerializeToString(&nodes)) check_fits(proto.ByteSizeLong());

  uint64_t weight_bytes = 0;
  for (const TensorId id : encoder.initializers()) {
    weight_bytes += raw_data(*model[id].data).byte_count();
  }
  const std::string location = weight_bytes >= external_from ? data_name : "";

  EncodedModel encoded;
  FilePlan graph;
  graph.append(std::move(nodes));
  for (const TensorId id : encoder.initializers()) {
    append_initializer(model[id], location, graph, encoded.data);
  }
  encoded.model.append(encode_preamble(model) +
                       field_header(onnx::ModelProto::kGraphFieldNumber, graph.size));
  for (FilePlan::Part& part : graph.parts) encoded.model.append(std::move(part.data));
  check_fits(encoded.model.size);
  return encoded;
}

EncodedModel encode_serialized(std::string_view model, uint64_t external_from,
                               const std::string& data_name) {
  check_fits(model.size());
  onnx::ModelProto proto;
  if (!proto.ParseFromString(model)) throw Error("the bytes to write are no ONNX model");
  EncodedModel encoded;
  for (onnx::TensorProto& tensor : *proto.mutable_graph()->mutable_initializer()) {
    const auto dtype = static_cast<DType>(tensor.data_type());
    if (model.size() < external_from ||
        stays_inline(dtype, tensor.dims().size(), tensor.raw_data().size())) {
      continue;
    }
    store_externally(as_tensor(std::move(*tensor.mutable_raw_data())), data_name, encoded.data,
                     tensor);
    tensor.clear_raw_data();
  }
  encoded.model.append(proto.SerializeAsString());
  return encoded;
}

}  // namespace opweave::core
