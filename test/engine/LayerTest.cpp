// Runs layer.gnn forward and backward on this test's own memory and stream,
// with no dataset, against the same layer in doubles and its finite
// differences.

#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/engine/Engine.h"
#include "runtime/support/CompiledModel.h"
#include "runtime/support/MappedFile.h"
#include "test/runtime/ExactBuffer.h"

#ifdef GNNC_WITH_CUDA
#include "runtime/device/cuda/Driver.h"
#endif

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace gnnc::test {
namespace {

using plan::BufferKind;
using Numbers = std::vector<double>;

constexpr size_t In = 5, Out = 3;

struct Graph {
  /// A third of the edges go to the first node, so that its row is cut.
  Graph(size_t Nodes, size_t Edges) {
    std::mt19937 Bits(Edges);
    for (size_t Edge = 0; Edge < Edges; ++Edge) {
      Sources.push_back(static_cast<int32_t>(Bits() % Nodes));
      Destinations.push_back(
          Edge % 3 == 0 ? 0 : static_cast<int32_t>(Bits() % (Nodes - 1)));
    }
    std::ranges::sort(Destinations);
    for (auto [Name, Size] : {std::pair{"x", Nodes * In},
                              {"w", Edges},
                              {"W", In * Out},
                              {"y", Nodes * Out}})
      std::generate_n(std::back_inserter(Values[Name]), Size, [&] {
        return std::uniform_real_distribution<float>(-1, 1)(Bits);
      });
  }

  Numbers layer() {
    const Numbers &X = Values["x"], &W = Values["W"];
    Numbers H(X.size() / In * Out), Y(H.size()), Totals(X.size() / In);
    for (size_t I = 0; I < H.size(); ++I)
      for (size_t K = 0; K < In; ++K)
        H[I] += X[(I / Out * In) + K] * W[(K * Out) + (I % Out)];
    for (size_t Edge = 0; Edge < Sources.size(); ++Edge) {
      const double *From = &H[Sources[Edge] * Out],
                   *To = &H[Destinations[Edge] * Out];
      double Weight =
          std::exp(std::inner_product(From, From + Out, To, Values["w"][Edge]));
      Totals[Destinations[Edge]] += Weight;
      for (size_t K = 0; K < Out; ++K)
        Y[(Destinations[Edge] * Out) + K] += Weight * std::tanh(From[K]);
    }
    for (size_t I = 0; I < Y.size(); ++I)
      Y[I] = Totals[I / Out] == 0 ? 0 : Y[I] / Totals[I / Out];
    return Y;
  }

  Numbers gradient(const std::string &Name) {
    constexpr double Step = 1e-6;
    Numbers Slopes;
    for (double &Value : Values[Name]) {
      auto At = [&, Middle = Value](double Shift) {
        Value = Middle + Shift;
        Numbers Y = layer();
        Value = Middle;
        return std::inner_product(Y.begin(), Y.end(), Values["y"].begin(), 0.0);
      };
      Slopes.push_back((At(Step) - At(-Step)) / (2 * Step));
    }
    return Slopes;
  }

  std::vector<int32_t> Sources, Destinations;
  /// The fields, the parameter, and the gradient in the output.
  std::map<std::string, Numbers> Values;
};

class Layer : public testing::TestWithParam<const char *> {
protected:
  Layer() {
    if (std::string_view(GetParam()) == "cpu")
      Target = openCpuDevice(File, 2);
#ifdef GNNC_WITH_CUDA
    if (!Target) {
      Target = openCudaDevice(Plan, File.ptx());
      CUstream Own = nullptr;
      EXPECT_EQ(cuda::Driver().StreamCreate(&Own, CU_STREAM_NON_BLOCKING),
                CUDA_SUCCESS);
      Stream = Own;
    }
#endif
  }

  const plan::Program &program(plan::Role Role) const {
    return findProgram(Target->isHost() ? Plan.OnCpu : Plan.OnCuda, Role);
  }

  template <typename Range>
  Address hold(const std::string &Name, const Range &Values) {
    if (Values.empty())
      return 0;
    return Held.try_emplace(Name, *Target, std::as_bytes(std::span(Values)))
        .first->second.address();
  }

  /// Gives only the graph's two ends, the floats, and room for what comes back.
  void run(Engine &Steps, const plan::Program &Program, Graph &Given) {
    Sizes Now(Plan);
    for (SetId Set : Plan.Sets.ids())
      Now.Rows[Set] =
          std::ssize(Given.Values[Plan.Sets[Set].Name == "link" ? "w" : "x"]) /
          (Plan.Sets[Set].Name == "link" ? 1 : int64_t{In});
    PerBuffer<Address> Buffers;
    for (const plan::Buffer &Each : Program.Buffers) {
      Address &At = Buffers.emplace_back();
      if (Each.Kind == BufferKind::Index && Each.BuiltBy == plan::None)
        At = hold(Each.Name, Plan.Maps[Each.Map].Kind == plan::MapKind::Source
                                 ? Given.Sources
                                 : Given.Destinations);
      else if (Each.Kind == BufferKind::Field ||
               Each.Kind == BufferKind::Parameter ||
               Each.Kind == BufferKind::Seed)
        At = hold(Each.Name, std::vector<float>(Given.Values[Each.Name].begin(),
                                                Given.Values[Each.Name].end()));
      else if (Each.Kind == BufferKind::Saved ||
               Each.Kind == BufferKind::Gradient ||
               Each.Kind == BufferKind::FieldGradient)
        At = hold(
            (Each.Kind == BufferKind::Saved ? "saved " : "gradient of ") +
                Each.Name,
            std::vector<float>(bufferRows(Plan, Each, Now) * Each.Width, NAN));
    }
    for (const plan::Result &Result : Program.Results)
      if (!Buffers[Result.Buffer])
        Buffers[Result.Buffer] =
            hold("output", std::vector<float>(Given.Values["y"].size(), NAN));
    Steps.run(Buffers, Now.Rows, Stream);
  }

  void expectAt(Address At, const Numbers &Expected, const std::string &Name) {
    std::vector<float> Actual(Expected.size());
    Target->download(Actual.data(), At, Actual.size() * sizeof(float));
    for (size_t I = 0; I < Actual.size(); ++I)
      ASSERT_NEAR(Actual[I], Expected[I], 2e-5 * (1 + std::abs(Expected[I])))
          << Name << " " << I;
  }

  const MappedFile Bytes{GNNC_LAYER};
  const CompiledModel File{Bytes.bytes()};
  const plan::Plan &Plan = File.plan();
  std::unique_ptr<Device> Target;
  void *Stream = nullptr;
  std::map<std::string, ExactBuffer> Held;
};

TEST_P(Layer, RunsForwardAndBackwardOnOneGraphAfterAnother) {
  const plan::Program &First = program(plan::Role::Forward),
                      &Second = program(plan::Role::Backward);
  Engine Forward(Plan, First, *Target), Backward(Plan, Second, *Target);
  for (Graph Given :
       {Graph(7, 20), Graph(31, 1700), Graph(3, 0), Graph(9, 41)}) {
    SCOPED_TRACE(Given.Sources.size());
    Held.clear();
    run(Forward, First, Given);
    expectAt(Forward.addressOf(First.Results[0].Buffer), Given.layer(), "y");
    run(Backward, Second, Given);
    for (std::string Name : {"x", "w", "W"})
      if (!Given.Values[Name].empty())
        expectAt(Held.at("gradient of " + Name).address(), Given.gradient(Name),
                 Name);
  }
}

TEST_P(Layer, NamesAnArgumentThatIsMissing) {
  const plan::Program &Program = program(plan::Role::Forward);
  Engine Forward(Plan, Program, *Target);
  EXPECT_THROW(Forward.run(PerBuffer<Address>(Program.Buffers.size()),
                           PerSet<int64_t>(Plan.Sets.size(), 4), Stream),
               std::invalid_argument);
}

INSTANTIATE_TEST_SUITE_P(Cpu, Layer, testing::Values("cpu"));
#ifdef GNNC_WITH_CUDA
INSTANTIATE_TEST_SUITE_P(Cuda, Layer, testing::Values("cuda"));
#endif

} // namespace
} // namespace gnnc::test
