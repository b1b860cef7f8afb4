// Usage: exact-buffer-tests TRAINER DATA DEVICE
//
// Runs a step of training again with every buffer in memory of just the size
// that the ABI asks for, so that an access outside it fails, and checks that
// the gradients are the same. Prints how many of their bytes there are.

#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/model/Session.h"
#include "runtime/support/CompiledModel.h"
#include "runtime/support/Error.h"
#include "runtime/support/MappedFile.h"
#include "test/runtime/ExactBuffer.h"

#include <iostream>

using namespace gnnc;

static bool isWorkingMemory(const plan::Program &Program, BufferId Id) {
  plan::BufferKind Kind = Program.Buffers[Id].Kind;
  return (Kind == plan::BufferKind::Temporary ||
          Kind == plan::BufferKind::Invariant) &&
         std::ranges::count(Program.Results, Id, &plan::Result::Buffer) == 0;
}

int main(int, char **Words) try {
  const MappedFile Trainer(Words[1]);
  const CompiledModel File(Trainer.bytes());
  const plan::Plan &Plan = File.plan();
  std::unique_ptr<Device> Target = std::string_view(Words[3]) == "cpu"
                                       ? openCpuDevice(File, 1)
                                       : openCudaDevice(Plan, File.ptx());
  Session Model(Plan, *Target, std::make_unique<Ranks>(), {.Data = Words[2]});
  const plan::Program &Program = Model.program(plan::Role::Train);
  Runner &Usual = Model.addFixed(Program);
  Model.load({.Learned = 1});
  Usual.run(0, nullptr);

  auto ContentOf = [&](BufferId Id) {
    std::vector<std::byte> Bytes(
        bufferBytes(Plan, Program.Buffers[Id], Usual.sizes()));
    Target->download(Bytes.data(), Usual.addressOf(Id), Bytes.size());
    return Bytes;
  };
  std::map<BufferId, test::ExactBuffer> Buffers;
  PerBuffer<Address> Addresses(Program.Buffers.size());
  for (const plan::Step &Step : Program.Steps)
    for (BufferId Id : Step.Buffers) {
      const plan::Buffer &Buffer = Program.Buffers[Id];
      std::vector<std::byte> Values = ContentOf(Id);
      if (Buffer.Kind == plan::BufferKind::Gradient)
        std::ranges::fill(Values, std::byte{0xff});
      // Bytes of all ones are NaNs, so a kernel that uses them is found out.
      if (Target->isHost() && isWorkingMemory(Program, Id))
        Values.resize(Values.size() + GNNC_WORKING_PADDING, std::byte{0xff});
      // The CPU loads rows from any address, so they can end right at the
      // guard.
      size_t Boundary = Target->isHost()
                            ? (Buffer.Set ? 1 : GNNC_LEAST_ALIGNMENT)
                        : Plan.Precision == "f32" ? GNNC_LEAST_ALIGNMENT
                                                  : GNNC_TENSOR_CORE_ALIGNMENT;
      Addresses[Id] = Buffers.try_emplace(Id, *Target, Values, Boundary)
                          .first->second.address();
    }
  Engine Exact(Plan, Program, *Target);
  Exact.bind(Addresses, Usual.sizes());
  for (size_t Step = 0; Step < Program.Steps.size(); ++Step)
    Exact.queueStep(Usual.sizes(), Step, 0);

  size_t Compared = 0;
  for (const auto &[Id, Buffer] : Buffers) {
    if (Program.Buffers[Id].Kind != plan::BufferKind::Gradient)
      continue;
    if (Buffer.read<std::byte>() != ContentOf(Id))
      throw Error("the gradient of " + Program.Buffers[Id].Name + " differs");
    Compared += ContentOf(Id).size();
  }
  std::cout << Compared << "\n";
} catch (const std::exception &Problem) {
  std::cerr << "error: " << Problem.what() << "\n";
  return 1;
}
