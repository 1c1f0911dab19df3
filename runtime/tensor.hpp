// libtorch's tensors through its stable C interface, and their way to and from ONNX Runtime's.
#pragma once

#include <onnxruntime_cxx_api.h>
#include <torch/csrc/stable/c/shim.h>

#include <memory>
#include <span>

namespace opweave::runtime {

/// Throws libtorch's message if one of its calls has failed.
void check(AOTITorchError status);

/// libtorch's number for a dtype such as "float32". Throws if there is none.
int32_t dtype_named(const std::string& name);

class Tensor {
 public:
  /// Takes the handle over.
  explicit Tensor(AtenTensorHandle handle) : handle_(handle, aoti_torch_delete_tensor_object) {}
  /// An op may write to its argument or keep it, so it never gets ONNX Runtime's own memory.
  /// A complex tensor is held with a last axis of 2.
  static Tensor copy_of(Ort::ConstValue value, bool is_complex);
  /// Of rank 0.
  static Tensor of(int64_t number);
  static Tensor of(double number);
  static Tensor of(bool number);

  /// One that the caller owns.
  AtenTensorHandle new_handle() const;
  bool is_defined() const;
  int32_t dtype() const;
  std::span<const int64_t> sizes() const;
  /// Whether it holds integers or bools.
  bool is_whole() const;
  /// Its elements as int64_t or as double.
  template <class T>
  std::vector<T> elements() const;

  /// Makes it an output of the node. Throws if the model says that it has another dtype.
  void copy_to_output(Ort::KernelContext context, size_t position) const;

 private:
  void copy_to(void* data, int32_t dtype) const;

  std::shared_ptr<AtenTensorOpaque> handle_;
};

}  // namespace opweave::runtime
