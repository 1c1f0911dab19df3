#include "runtime/tensor.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace opweave::runtime {
namespace {

struct DType {
  std::string_view name;
  int32_t (*in_torch)();
  /// Of a complex number's parts.
  ONNXTensorElementDataType in_onnx;
  bool is_complex = false;
};

constexpr DType dtypes[] = {
    {"bool", aoti_torch_dtype_bool, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
    {"int8", aoti_torch_dtype_int8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {"int16", aoti_torch_dtype_int16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {"int32", aoti_torch_dtype_int32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {"int64", aoti_torch_dtype_int64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {"uint8", aoti_torch_dtype_uint8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {"uint16", aoti_torch_dtype_uint16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
    {"uint32", aoti_torch_dtype_uint32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
    {"uint64", aoti_torch_dtype_uint64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64},
    {"bfloat16", aoti_torch_dtype_bfloat16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {"float16", aoti_torch_dtype_float16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {"float32", aoti_torch_dtype_float32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
    {"float64", aoti_torch_dtype_float64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
    {"float8_e4m3fn", aoti_torch_dtype_float8_e4m3fn, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN},
    {"float8_e4m3fnuz", aoti_torch_dtype_float8_e4m3fnuz,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ},
    {"float8_e5m2", aoti_torch_dtype_float8_e5m2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2},
    {"float8_e5m2fnuz", aoti_torch_dtype_float8_e5m2fnuz,
     ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ},
    {"complex64", aoti_torch_dtype_complex64, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, true},
    {"complex128", aoti_torch_dtype_complex128, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, true}};

template <class Predicate>
const DType& find_dtype(const Predicate& is_wanted) {
  const DType* found = std::ranges::find_if(dtypes, is_wanted);
  if (found == std::end(dtypes))
    throw std::runtime_error("a dtype is not one that both PyTorch and ONNX Runtime have");
  return *found;
}

const DType& from_torch(int32_t dtype) {
  return find_dtype([&](const DType& each) { return each.in_torch() == dtype; });
}

const DType& from_onnx(ONNXTensorElementDataType dtype, bool is_complex) {
  return find_dtype(
      [&](const DType& each) { return each.in_onnx == dtype && each.is_complex == is_complex; });
}

std::vector<int64_t> contiguous_strides(std::span<const int64_t> sizes) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t i = sizes.size(); i > 1; --i)
    strides[i - 2] = strides[i - 1] * std::max<int64_t>(sizes[i - 1], 1);
  return strides;
}

size_t count_of(std::span<const int64_t> sizes) {
  size_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

Tensor from_memory(const void* data, std::span<const int64_t> sizes, int32_t dtype) {
  AtenTensorHandle handle = nullptr;
  check(aoti_torch_empty_strided(std::ssize(sizes), sizes.data(), contiguous_strides(sizes).data(),
                                 dtype, aoti_torch_device_type_cpu(), 0, &handle));
  Tensor tensor(handle);
  void* own = nullptr;
  check(aoti_torch_get_data_ptr(handle, &own));
  if (const size_t count = count_of(sizes); count > 0)
    std::memcpy(own, data, count * aoti_torch_dtype_element_size(dtype));
  return tensor;
}

}  // namespace

void check(AOTITorchError status) {
  if (status != AOTI_TORCH_SUCCESS)
    throw std::runtime_error(torch_exception_get_what_without_backtrace());
}

int32_t dtype_named(const std::string& name) {
  return find_dtype([&](const DType& each) { return each.name == name; }).in_torch();
}

Tensor Tensor::copy_of(Ort::ConstValue value, bool is_complex) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  std::vector<int64_t> sizes = info.GetShape();
  if (is_complex && (sizes.empty() || sizes.back() != 2))
    throw std::runtime_error("a complex input needs a last axis of 2");
  if (is_complex) sizes.pop_back();
  return from_memory(value.GetTensorRawData(), sizes,
                     from_onnx(info.GetElementType(), is_complex).in_torch());
}

Tensor Tensor::of(int64_t number) { return from_memory(&number, {}, aoti_torch_dtype_int64()); }
Tensor Tensor::of(double number) { return from_memory(&number, {}, aoti_torch_dtype_float64()); }
Tensor Tensor::of(bool number) { return from_memory(&number, {}, aoti_torch_dtype_bool()); }

AtenTensorHandle Tensor::new_handle() const {
  AtenTensorHandle handle = nullptr;
  check(aoti_torch_new_tensor_handle(handle_.get(), &handle));
  return handle;
}

bool Tensor::is_defined() const {
  bool defined = false;
  check(aoti_torch_is_defined(handle_.get(), &defined));
  return defined;
}

int32_t Tensor::dtype() const {
  int32_t dtype = 0;
  check(aoti_torch_get_dtype(handle_.get(), &dtype));
  return dtype;
}

std::span<const int64_t> Tensor::sizes() const {
  int64_t rank = 0;
  int64_t* sizes = nullptr;
  check(aoti_torch_get_dim(handle_.get(), &rank));
  check(aoti_torch_get_sizes(handle_.get(), &sizes));
  return {sizes, static_cast<size_t>(rank)};
}

bool Tensor::is_whole() const {
  const std::string_view name = from_torch(dtype()).name;
  return name == "bool" || name.find("int") != std::string_view::npos;
}

template <class T>
std::vector<T> Tensor::elements() const {
  std::vector<T> all(count_of(sizes()));
  copy_to(all.data(), dtype_named(std::is_integral_v<T> ? "int64" : "float64"));
  return all;
}
template std::vector<int64_t> Tensor::elements() const;
template std::vector<double> Tensor::elements() const;

void Tensor::copy_to_output(Ort::KernelContext context, size_t position) const {
  const DType& own = from_torch(dtype());
  std::vector<int64_t> shape(sizes().begin(), sizes().end());
  if (own.is_complex) shape.push_back(2);
  Ort::UnownedValue output = context.GetOutput(position, shape);
  const ONNXTensorElementDataType declared = output.GetTensorTypeAndShapeInfo().GetElementType();
  if (declared != own.in_onnx) {
    throw std::runtime_error("its result " + std::to_string(position) + " is " +
                             std::string(own.name) + ", but was " +
                             std::string(from_onnx(declared, false).name) +
                             " when the model was exported; is the op's fake kernel right?");
  }
  copy_to(output.GetTensorMutableRawData(), dtype());
}

// libtorch's own copy deals with strides, and with conjugation that is still to be done.
void Tensor::copy_to(void* data, int32_t dtype) const {
  const std::span<const int64_t> shape = sizes();
  if (count_of(shape) == 0) return;
  AtenTensorHandle handle = nullptr;
  check(aoti_torch_create_tensor_from_blob(data, std::ssize(shape), shape.data(),
                                           contiguous_strides(shape).data(), 0, dtype,
                                           aoti_torch_device_type_cpu(), 0, &handle));
  const Tensor destination(handle);
  check(aoti_torch_copy_(handle, handle_.get(), 0));
}

}  // namespace opweave::runtime
