// Records tensors of each form, for test_libtorch.py to read.

#include <ATen/DLConvertor.h>
#include <torch/nn/modules/linear.h>

#include <iostream>
#include <ringscribe/dlpack.hpp>
#include <ringscribe/torch.hpp>

namespace rs = ringscribe;

int main(int /*argc*/, char** argv) {
  const rs::Writer writer(argv[1]);
  const at::Tensor base = at::arange(6, at::kFloat).reshape({2, 3});
  std::int64_t step = 0;
  // Each holds 0, 3, 1, 4, 2 and 5.
  for (const at::Tensor& tensor :
       {base.t(), base.t().to(at::kHalf), base.t().to(at::kBFloat16), base.t().to(at::kLong),
        base.t().to(at::kFloat8_e4m3fn), base.t().to_sparse(), at::_neg_view(-base.t()),
        at::quantize_per_tensor(base.t(), 0.5, 3, at::kQInt8), base.t().clone().requires_grad_()}) {
    writer.scalar_series("forms").record_many(tensor, step++);
  }
  writer.scalar_series("forms").record_many(rs::from_dlpack(at::toDLPack(base.t() * 1)), step++);
  writer.scalar_series("forms").record_many(rs::from_dlpack(at::toDLPackVersioned(base.t())), step);

  const at::Tensor changing = at::ones({100'000});
  writer.histogram("ones", changing, 0);
  changing.zero_();
  writer.histogram("ones", [] { return at::ones({100'000}); }, 1);
  writer.histogram("ones", [] { return rs::ArrayView(at::ones({100'000})); }, 2);

  writer.scalar("x", base.sum(), 0);
  writer.scalar("x", [&] { return base.max(); }, 1);
  writer.scalars({{"x", base.mean()}, {"y", 1}}, 2);
  writer.scalar("x", at::_efficientzerotensor({1}), 3);
  writer.scalar_series("x").record_many(base[1], at::arange(4, 7));

  torch::nn::Linear layer(3, 1);
  layer->weight.detach().copy_(base[0]);
  layer->bias.detach().fill_(7);
  rs::log_model_statistics(writer, layer, 0);
  layer->forward(base).sum().backward();
  rs::log_model_statistics(writer, *layer, 1);

  for (const at::Tensor& bad :
       {base, at::Tensor(), at::ones({1}, at::kComplexFloat), at::ones({1}, at::kMeta)}) {
    try {
      writer.scalar("x", bad, 9);
    } catch (const std::invalid_argument& error) {
      std::cout << error.what() << '\n';
    }
  }
  return writer.close().ok() ? 0 : 1;
}
