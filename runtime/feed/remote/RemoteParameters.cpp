#include "runtime/feed/remote/RemoteParameters.h"

namespace gnnc {
namespace {

class ParameterFetch {
public:
  ParameterFetch(const Runner &Steps, BufferId Id) : Steps(Steps), Id(Id) {}

  void run(Address Owned) {
    const plan::Buffer &Sampled = Steps.program().Buffers[Id];
    Device &Target = Steps.device();
    data::OwnerRoute There = routeToOwners(Steps, Sampled);
    size_t Rows = There.Asked.size();
    if (Rows >= Room) {
      Room = Rows + (Rows / 4) + 1;
      Asked = DeviceBuffer(Target, Room * sizeof(int32_t), Purpose);
      Values =
          DeviceBuffer(Target, Room * Sampled.Width * sizeof(float), Purpose);
    }
    Target.upload(Asked.address(), There.Asked.data(), Rows * sizeof(int32_t));
    Target.sumRows({.To = Values.address(),
                    .From = Owned,
                    .FromRows = pointerTo<const int32_t>(Asked.address()),
                    .Rows = {std::ssize(There.Asked)},
                    .Width = Sampled.Width});
    const std::vector<float> Came = There.answer(
        viewOnHost(Target, Values.address(), Rows * Sampled.Width, Scratch),
        Sampled.Width);
    Target.upload(Steps.addressOf(Id), Came.data(),
                  Came.size() * sizeof(float));
  }

private:
  static constexpr const char *Purpose = "the parameters that other ranks use";

  const Runner &Steps;
  BufferId Id;
  size_t Room = 0;
  DeviceBuffer Asked, Values;
  std::vector<float> Scratch;
};

} // namespace

data::OwnerRoute routeToOwners(const Runner &Steps,
                               const plan::Buffer &Sampled) {
  const data::Dataset &Data = Steps.dataset();
  RowList Scratch;
  return {*Data.Peers, Data.Tables[rootTable(Steps.plan(), Sampled.Set)],
          viewOnHost(Steps.device(), Steps.addressOf(Sampled.WholeRows),
                     Steps.sizes().Rows[Sampled.Set], Scratch)};
}

void fetchParameters(
    Runner &Steps,
    const std::function<Address(const plan::Buffer &)> &FindOwned) {
  for (BufferId Id : Steps.program().Buffers.ids()) {
    const plan::Buffer &Sampled = Steps.program().Buffers[Id];
    if (Sampled.Kind != plan::BufferKind::Parameter || !Sampled.WholeRows)
      continue;
    Steps.Fetches.push_back(
        {.Id = "rows_of_" + Sampled.Name,
         .Name = "fetch the rows of " + Sampled.Name + " from their owners",
         .Communicates = true,
         .Bytes = bufferBytes(Steps.plan(), Sampled, Steps.capacity()),
         .Reads = Id,
         .Run = [Fetch = std::make_shared<ParameterFetch>(Steps, Id), FindOwned,
                 &Sampled] { Fetch->run(FindOwned(Sampled)); }});
  }
}

} // namespace gnnc
