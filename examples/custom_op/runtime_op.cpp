// The kernel of org.example.dsp::Smooth, as a custom-op library for ONNX Runtime.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_lite_custom_op.h>

#include <memory>

namespace {

class Smooth {
 public:
  Smooth(const OrtApi* /*api*/, const OrtKernelInfo* info)
      : decay_(Ort::ConstKernelInfo(info).GetAttribute<float>("decay")) {}

  // NOLINTNEXTLINE(readability-identifier-naming, readability-make-member-function-const)
  void Compute(const Ort::Custom::Tensor<float>& signal, Ort::Custom::Tensor<float>& smoothed) {
    const float* in = signal.Data();
    float* out = smoothed.Allocate(signal.Shape());
    const int64_t length = signal.Shape().back();
    for (int64_t i = 0; i < signal.NumberOfElement(); ++i) {
      const float previous = i % length == 0 ? 0 : out[i - 1];
      out[i] = (decay_ * previous) + ((1 - decay_) * in[i]);
    }
  }

 private:
  float decay_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for
extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* api) {
  Ort::InitApi(api->GetApi(ORT_API_VERSION));
  static const std::unique_ptr<Ort::Custom::OrtLiteCustomOp> op(
      Ort::Custom::CreateLiteCustomOp<Smooth>("Smooth", "CPUExecutionProvider"));
  static const Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain made("org.example.dsp");
    made.Add(op.get());
    return made;
  }();
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
