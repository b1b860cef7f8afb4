// Usage: device-batch-tests TRAINER DATA [SETTING VALUE]...
//
// Has a GPU build the batches of two epochs of training and of an evaluation,
// and checks every byte of their inputs against what the host builds. Prints
// the number of bytes.

#include "runtime/support/CompiledModel.h"
#include "runtime/support/Error.h"
#include "runtime/support/MappedFile.h"
#include "runtime/train/Settings.h"
#include "test/runtime/WrittenBytes.h"

#include <iostream>

using namespace gnnc;

static size_t compareInputs(Runner &OnDevice, const BatchInputs &Wanted,
                            const BatchBuilder &OnHost) {
  for (SetId Set : Wanted.Sets)
    if (OnDevice.sizes().Rows[Set] != OnHost.Found.Rows[Set])
      throw Error("the rows of " + Wanted.Plan.Sets[Set].Name + " differ");
  size_t Total = 0;
  std::vector<char> Scratch;
  for (BufferId Id : Wanted.Buffers) {
    const plan::Buffer &Input = Wanted.Program.Buffers[Id];
    size_t Bytes = test::writtenBytes(Wanted.Plan, Input, OnHost.Found);
    if (!std::ranges::equal(
            viewOnHost(OnDevice.device(), OnDevice.addressOf(Id), Bytes,
                       Scratch),
            std::span(pointerTo<const char>(OnHost.Addresses[Id]), Bytes)))
      throw Error("the input " + Input.Name + " differs");
    Total += Bytes;
  }
  return Total;
}

static size_t comparePass(Session &Model, Runner &OnDevice, uint64_t Epoch) {
  if (!OnDevice.feeder() || !OnDevice.feeder()->buildsOnDevice())
    throw Error("the device does not build the batches");
  const BatchSource &Source = OnDevice.feeder()->source();
  FixedInputs Whole(std::make_unique<Structure>(Model.plan(), Model.dataset()),
                    Model.device());
  BatchInputs Wanted(OnDevice.program(), Source, Whole);
  HostIndexer Ops;
  BatchBuilder OnHost(Wanted, Ops);
  BatchRequest Request;
  size_t Total = 0;
  for (int64_t Batches = OnDevice.startPass(Epoch); Request.Number < Batches;
       ++Request.Number) {
    OnDevice.run(Request.Number, nullptr);
    Source.Order->request(Request.Number, Request);
    Ops.prepare([&] {
      OnHost.select(Request.columns());
      OnHost.buildInputs();
    });
    Total += compareInputs(OnDevice, Wanted, OnHost);
  }
  return Total;
}

int main(int Count, char **Words) try {
  const MappedFile Trainer(Words[1]);
  const CompiledModel File(Trainer.bytes());
  std::vector<plan::Setting> Flags;
  for (int I = 3; I + 1 < Count; I += 2)
    Flags.push_back({Words[I], "", Words[I + 1]});
  const Batching Wanted = Settings(File.plan(), Flags).Batch;
  std::unique_ptr<Device> Target = openCudaDevice(File.plan(), File.ptx());
  Session Model(File.plan(), *Target, std::make_unique<Ranks>(),
                {.Data = Words[2],
                 .Seed = 7,
                 .Time = Wanted.Time,
                 .SplitTime = Wanted.Time});
  Runner &Trains =
      addRunner(Model, Wanted, {plan::Role::Train, Coverage::Training});
  Runner &Evaluates =
      addRunner(Model, Wanted, {plan::Role::Evaluate, Coverage::HeldOut});
  Model.load({.Learned = 1});
  size_t Bytes = comparePass(Model, Trains, 0) + comparePass(Model, Trains, 1);
  std::cout << Bytes +
                   (Evaluates.feeder() ? comparePass(Model, Evaluates, 0) : 0)
            << "\n";
} catch (const std::exception &Problem) {
  std::cerr << "error: " << Problem.what() << "\n";
  return 1;
}
