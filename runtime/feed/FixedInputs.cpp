#include "runtime/feed/FixedInputs.h"

#include "runtime/feed/structure/Inputs.h"

namespace gnnc {

FixedInputs::FixedInputs(std::unique_ptr<Structure> Given, Device &Target)
    : Target(Target), Graph(std::move(Given)),
      Indexes(Graph->plan(), Graph->indexer(), *Graph) {
  if (Graph->dataset().Peers->Size > 1)
    Exchanges.emplace(*Graph, Indexes, Target);
}

void FixedInputs::countRows(const plan::Program &Program, SetId Set,
                            Sizes &Into) {
  Into.Rows[Set] = Indexes.ownedRows(Program, Set).Most;
  if (!Exchanges)
    return;
  Into.HaloRows.resize(Into.Rows.size());
  Into.HaloRows[Set] = rows(Program, Set) - Into.Rows[Set];
}

Sizes FixedInputs::sizesOf(const plan::Program &Program,
                           const std::function<bool(SetId)> &Varies) {
  Sizes Found(Graph->plan());
  for (SetId Set : Program.Sets)
    if (!Varies(Set))
      countRows(Program, Set, Found);
  // No halo travels for a batch.
  if (std::ranges::any_of(Program.Sets, Varies))
    Found.HaloRows.clear();
  for (BufferId Id : Program.Inputs)
    if (const plan::Buffer &Input = Program.Buffers[Id];
        Input.List != plan::None && !Varies(domainOf(Graph->plan(), Input)))
      Found.Lists[Input.List] = Indexes.listSize(Program, Id);
  return Found;
}

size_t FixedInputs::bytesOf(const plan::Program &Program, BufferId Id) {
  const plan::Buffer &Input = Program.Buffers[Id];
  Sizes Found(Graph->plan());
  if (Input.List != plan::None)
    Found.Lists[Input.List] = Indexes.listSize(Program, Id);
  else if (SetId Set = rowSetOf(Graph->plan(), Input))
    countRows(Program, Set, Found);
  return bufferBytes(Graph->plan(), Input, Found);
}

void FixedInputs::report(const plan::Program &Program, BufferId Id,
                         bool Offloaded, MemoryReport &Report) {
  const plan::Buffer &Input = Program.Buffers[Id];
  bool InPlace = Graph->findInPlace(Input);
  if (!Report.Counted.emplace(this, Input.Content).second ||
      (InPlace && Target.isHost()))
    return;
  // Fields and composed maps are written straight to where they stay.
  bool IsField = Input.Kind == plan::BufferKind::Field;
  const plan::IndexStep *Step = Input.BuiltBy == plan::None
                                    ? nullptr
                                    : &Program.IndexSteps[Input.BuiltBy];
  if (Step && Step->Kind == plan::IndexKind::Compose)
    std::ranges::for_each(Step->Reads,
                          [&](BufferId Read) { onHost(Program, Read); });
  else if (!IsField || asTimeInput(Input) ||
           isMadeOf(Graph->plan(), Input.Set, plan::SetKind::Nonzeros))
    onHost(Program, Id);
  else if (!InPlace)
    Graph->tableRows(Input.Set);
  size_t Bytes = bytesOf(Program, Id);
  (Offloaded ? Report.Offloaded : Report.Inputs) += paddedSize(Bytes);
  if (!InPlace && !Target.isHost())
    Report.HostBriefly = std::max(Report.HostBriefly, Bytes);
  if (IsField && !Offloaded)
    Report.Items.push_back(
        {"field " + Input.Name + " on " + Graph->plan().Sets[Input.Set].Name,
         "",
         {rows(Program, Input.Set), Input.Width},
         Bytes});
}

Address FixedInputs::addressOfInvariant(const plan::Buffer &Value, size_t Bytes,
                                        bool Offloaded) {
  DeviceBuffer &Held = Invariants[Value.Content];
  if (Held.address() == 0)
    Held = DeviceBuffer(Target, Bytes, "a value that is computed once",
                        OffloadedBytes::allIf(Offloaded));
  return Held.address();
}

void FixedInputs::finishLoading() {
  Graph.reset();
  for (auto &[Content, Input] : Inputs)
    if (!Kept.contains(Content))
      Input = {};
}

Address FixedInputs::addressOf(const plan::Program &Program, BufferId Input,
                               bool Offloaded) {
  int Content = Program.Buffers[Input].Content;
  if (!Inputs.contains(Content))
    Inputs.emplace(Content, load(Program, Input, Offloaded));
  return Inputs[Content].Where;
}

FixedInputs::Loaded FixedInputs::load(const plan::Program &Program, BufferId Id,
                                      bool Offloaded) {
  const plan::Buffer &Input = Program.Buffers[Id];
  checkInputFits(Graph->plan(), Graph->dataset(), Input);
  const Lazy<Array<float>> *InPlace = Graph->findInPlace(Input);
  if (InPlace && Target.isHost())
    return {toAddress((*InPlace)->data()), {}, *InPlace};

  // An empty set's only row of an index is then a valid one.
  DeviceBuffer Owned = DeviceBuffer::zeroed(Target, bytesOf(Program, Id),
                                            "the graph and its fields",
                                            OffloadedBytes::allIf(Offloaded));
  Address Where = Owned.address();
  if (SetId Set = rowSetOf(Graph->plan(), Input);
      Set && rows(Program, Set) == 0)
    return {Where, std::move(Owned), {}};
  Array<char> Staged(InPlace || Target.isHost() ? 0 : Owned.size());
  const void *From =
      InPlace ? (*InPlace)->data()
              : Indexes.build(Program, Id,
                              Target.isHost() ? pointerTo<char>(Where)
                                              : Staged.data());
  if (toAddress(From) != Where)
    Target.upload(Where, From, Owned.size());
  return {Where, std::move(Owned), {}};
}

} // namespace gnnc
