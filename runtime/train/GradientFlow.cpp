#include "runtime/train/GradientFlow.h"

namespace gnnc {

GradientFlow::GradientFlow(Session &Model, Runner &Trainer, bool Clears)
    : Model(Model), Trainer(Trainer), Clears(Clears) {
  const plan::Program &Program = Trainer.program();
  std::vector<int> Dense;
  for (int I = 0; I < std::ssize(Program.Buffers); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[I];
    if (Buffer.Kind != plan::BufferKind::Gradient)
      continue;
    if (isSampledParameter(Model.plan(), Buffer))
      Sparse.push_back({&Model.layout().find(Buffer.Name), I});
    else
      Dense.push_back(I);
  }
  bool Alone = Model.peers().isAlone();
  if (!Alone)
    addBuckets(Dense);
  for (SparseParameter &Each : Sparse) {
    const plan::Buffer &Buffer = Program.Buffers[Each.Buffer];
    Trainer.addInterlude(
        {.Id = "gradient_of_" + Buffer.Name,
         .Name = (Alone ? "scatter" : "all-reduce") +
                 (" the touched rows of " + Buffer.Name),
         .Resource = Alone ? "device" : "network",
         .Bytes = mostTouched(Each) * Buffer.Width * sizeof(float),
         .Position = Program.Steps.size(),
         .Reads = {Each.Buffer},
         .Run = [this, &Each] { complete(Each); }});
  }
}

// Later layers lie later in the flat buffer, and their gradients come first.
void GradientFlow::addBuckets(const std::vector<int> &Buffers) {
  constexpr size_t BucketFloats = size_t{1} << 18;
  auto SlotOf = [&](int Buffer) -> const ParameterSlot & {
    return Model.layout().find(Trainer.program().Buffers[Buffer].Name);
  };
  std::vector<int> Sorted = Buffers;
  std::ranges::sort(Sorted, std::greater(),
                    [&](int Buffer) { return SlotOf(Buffer).Offset; });
  size_t First = 0, Floats = 0;
  for (size_t I = 0; I < Sorted.size(); ++I) {
    const ParameterSlot &Slot = SlotOf(Sorted[I]);
    Floats += Slot.Count;
    if (Floats < BucketFloats && Slot.Declared->Table.empty() &&
        I + 1 < Sorted.size())
      continue;
    addBucket(std::span(Sorted).subspan(First, I + 1 - First));
    First = I + 1;
    Floats = 0;
  }
  Trainer.addInterlude({.Position = Trainer.program().Steps.size(),
                        .Run = [this] { Model.device().join(); }});
}

void GradientFlow::addBucket(std::span<const int> Buffers) {
  const plan::Program &Program = Trainer.program();
  const ParameterSlot &Low =
      Model.layout().find(Program.Buffers[Buffers.back()].Name);
  const ParameterSlot &High =
      Model.layout().find(Program.Buffers[Buffers.front()].Name);
  size_t Floats = High.Offset + High.Count - Low.Offset;
  // A gradient may be read again, as a share, on the way to another.
  auto LastUser = std::ranges::find_if(
      Program.Steps.rbegin(), Program.Steps.rend(),
      [&](const plan::Step &Step) {
        return std::ranges::find_first_of(Step.Buffers, Buffers) !=
               Step.Buffers.end();
      });
  auto Sum = [this, &Low, Floats] {
    Address Start = Model.state().gradients() + (Low.Offset * sizeof(float));
    Model.device().fork();
    Model.device().aside(
        [&] { Model.peers().sum(Start, static_cast<int64_t>(Floats)); });
  };
  Trainer.addInterlude(
      {.Id = "bucket" + std::to_string(++Buckets),
       .Name = "all-reduce " + Low.Declared->Name +
               (&Low == &High ? "" : " to " + High.Declared->Name),
       .Resource = "network",
       .Bytes = Floats * sizeof(float),
       .Position = static_cast<size_t>(Program.Steps.rend() - LastUser),
       .Reads = {Buffers.begin(), Buffers.end()},
       .Run = Sum});
}

int64_t GradientFlow::mostTouched(const SparseParameter &Of) const {
  int64_t Own =
      Trainer.capacity().Rows[Trainer.program().Buffers[Of.Buffer].Set];
  return std::min(Own * Model.peers().Place.Size, Of.Slot->Shape[0]);
}

/// Of its `Lists` and its `Sums`.
std::pair<size_t, size_t>
GradientFlow::bytesOf(const SparseParameter &Of) const {
  const plan::Buffer &Buffer = Trainer.program().Buffers[Of.Buffer];
  size_t Touched = std::max<size_t>(mostTouched(Of), Of.Touched.size());
  return {((2 * Touched) + 1 + Trainer.capacity().Rows[Buffer.Set]) *
              sizeof(int32_t),
          Model.peers().isAlone() ? 0 : Touched * Buffer.Width * sizeof(float)};
}

size_t GradientFlow::bytes() const {
  size_t Bytes = 0;
  for (const SparseParameter &Each : Sparse)
    Bytes += paddedSize(bytesOf(Each).first) + paddedSize(bytesOf(Each).second);
  return Bytes;
}

void GradientFlow::load() {
  for (SparseParameter &Each : Sparse) {
    auto [Lists, Sums] = bytesOf(Each);
    if (Lists <= Each.Lists.size() && Sums <= Each.Sums.size())
      continue;
    Each.Lists = DeviceBuffer(Model.device(), Lists, "sparse gradients");
    Each.Sums = DeviceBuffer(Model.device(), Sums, "sparse gradients");
  }
}

void GradientFlow::findTouched(SparseParameter &Of) {
  RowSpan Own = Trainer.globalIds(Trainer.program().Buffers[Of.Buffer].Set);
  Of.Touched.assign(Own.begin(), Own.end());
  if (!Model.peers().isAlone())
    for (const RowList &Part : Model.peers().gather(Own))
      Of.Touched.insert(Of.Touched.end(), Part.begin(), Part.end());
  std::ranges::sort(Of.Touched);
  Of.Touched.erase(std::ranges::unique(Of.Touched).begin(), Of.Touched.end());
  fillIdentity(Of.Order, Own.size());
  std::ranges::sort(Of.Order, {},
                    [&](int32_t Row) { return std::pair(Own[Row], Row); });
  Of.Starts.assign(1, 0);
  for (int32_t Node : Of.Touched) {
    int32_t End = Of.Starts.back();
    while (End < std::ssize(Own) && Own[Of.Order[End]] == Node)
      ++End;
    Of.Starts.push_back(End);
  }
}

void GradientFlow::complete(SparseParameter &Of) {
  findTouched(Of);
  load();
  Device &Target = Model.device();
  Address Next = Of.Lists.address();
  auto Send = [&](const RowList &List) {
    Target.upload(Next, List.data(), List.size() * sizeof(int32_t));
    return std::exchange(Next, Next + (List.size() * sizeof(int32_t)));
  };
  RowSums Scatter{.To = Model.state().gradients() +
                        (Of.Slot->Offset * sizeof(float)),
                  .ToRows = Send(Of.Touched),
                  .From = Trainer.addressOf(Of.Buffer),
                  .FromRows = Send(Of.Order),
                  .Starts = Send(Of.Starts),
                  .Count = std::ssize(Of.Touched),
                  .Width = Trainer.program().Buffers[Of.Buffer].Width};
  if (Clears)
    Target.zero(Scatter.To, Of.Slot->Count * sizeof(float));
  if (!Model.peers().isAlone()) {
    RowSums Packed = Scatter;
    Packed.To = Scatter.From = Of.Sums.address();
    Packed.ToRows = Scatter.FromRows = Scatter.Starts = 0;
    Target.sumRows(Packed);
    Model.peers().sum(Packed.To, Packed.Count * Packed.Width);
  }
  Target.sumRows(Scatter);
}

} // namespace gnnc
