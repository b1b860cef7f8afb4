// What ranks settle among themselves, outside the step.

#ifndef GNNC_RUNTIME_TRAIN_AGREEMENT_H
#define GNNC_RUNTIME_TRAIN_AGREEMENT_H

#include "runtime/model/Session.h"
#include "runtime/support/Stopwatch.h"

#include <atomic>

namespace gnnc {

/// A hash of each table, with the scored edges of every split. Comes before
/// `Model` loads.
std::map<std::string, uint64_t> fingerprintTables(const Session &Model);

/// Throws an Error that names the first of `Facts`, each a description and a
/// value, on which two ranks differ.
using Facts = std::vector<std::pair<std::string, std::string>>;
void requireAgreement(Ranks &Peers, const Facts &Own);

/// For the model, the data and the settings. Comes before any other collective,
/// which would hang or add up unlike things if they differed.
void requireSameJob(Session &Model, std::span<const plan::Setting> Settings);

/// What signals have asked of this process.
struct Requests {
  std::atomic<bool> Stop = false, Save = false;
};

/// Lets all ranks act on a request to any of them at the same step. They
/// confer a few times a second, since each time waits for the device.
class RequestPoll {
public:
  struct Answer {
    bool Stop = false, Save = false;
    /// The polls until the ranks confer again.
    int32_t Interval = 1;
  };

  RequestPoll(Ranks &Peers, Requests &Asked) : Peers(Peers), Asked(Asked) {}
  Answer next();

private:
  Ranks &Peers;
  Requests &Asked;
  int32_t Interval = 1, Left = 1;
  Stopwatch SinceConferred;
};

} // namespace gnnc

#endif
