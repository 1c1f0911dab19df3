// Runs a model with fallback nodes where there is no Python: fallback_host LIBRARY MODEL
// The model takes a float32 "x" of shape [2, 2], and its output "y" is printed.
#include <onnxruntime_cxx_api.h>
#include <torch/csrc/stable/c/shim.h>

#include <bit>
#include <cstdio>

namespace {

// Its argument is the library's own copy, and goes back as the result.
void shift(StableIValue* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  auto* x = std::bit_cast<AtenTensorHandle>(stack[0]);
  void* data = nullptr;
  int64_t count = 0;
  aoti_torch_get_data_ptr(x, &data);
  aoti_torch_get_numel(x, &count);
  for (int64_t i = 0; i < count; ++i)
    static_cast<float*>(data)[i] += static_cast<float>(std::bit_cast<double>(stack[1]));
}

void define_ops() {
  TorchLibraryHandle library = nullptr;
  aoti_torch_library_init_def("runs", __FILE__, __LINE__, &library);
  aoti_torch_library_def(library, "shift(Tensor x, float by=0.5) -> Tensor");
  aoti_torch_library_def(library,
                         "scaled(Tensor x, Scalar by, Scalar[] more, *, Scalar less=2) -> Tensor");
  aoti_torch_library_init_impl("runs", "CPU", __FILE__, __LINE__, &library);
  aoti_torch_library_impl(library, "shift", shift);
}

}  // namespace

int main(int /*count*/, char** words) try {
  define_ops();
  const Ort::Env environment(ORT_LOGGING_LEVEL_FATAL);
  Ort::SessionOptions options;
  options.RegisterCustomOpsLibrary(words[1]);
  Ort::Session session(environment, words[2], options);

  float elements[] = {1, 2, 3, 4};
  const int64_t shape[] = {2, 2};
  const Ort::Value x = Ort::Value::CreateTensor(
      Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), elements, 4, shape, 2);
  const char* names[] = {"x", "y"};
  const auto results = session.Run(Ort::RunOptions(), &names[0], &x, 1, &names[1], 1);
  for (size_t i = 0; i < results[0].GetTensorTypeAndShapeInfo().GetElementCount(); ++i)
    std::printf("%.9g\n", results[0].GetTensorData<float>()[i]);
} catch (const Ort::Exception& error) {
  std::puts(error.what());
  return 1;
}
