// Bare ns-3: 128 chains of six 400 Gb/s links each forward 16 MB in 4,096-byte packets, with no IP stack and
// no acknowledgements. Prints the packet-hops.

#include <ns3/node-container.h>
#include <ns3/packet.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/simulator.h>
#include <ns3/string.h>

#include <array>
#include <iostream>

namespace {

constexpr int packet_bytes = 4096;
constexpr std::uint16_t ipv4 = 0x0800;

class Chain {
public:
  Chain() {
    ns3::PointToPointHelper cables;
    cables.SetDeviceAttribute("DataRate", ns3::StringValue{"400Gbps"});
    cables.SetChannelAttribute("Delay", ns3::StringValue{"1us"});
    const ns3::NodeContainer nodes{links + 1};
    for (int link = 0; link < links; ++link) {
      const ns3::NetDeviceContainer ends = cables.Install(nodes.Get(link), nodes.Get(link + 1));
      senders_[link] = ends.Get(0);
      ends.Get(1)->SetReceiveCallback(ns3::MakeBoundCallback(&Chain::on_packet, this, link + 1));
    }
    ns3::Simulator::ScheduleNow(&Chain::send, this, 16'000'000 / packet_bytes);
  }

  [[nodiscard]] std::int64_t hops() const { return hops_; }

private:
  static constexpr int links = 6;

  void send(int packets) {
    senders_[0]->Send(ns3::Create<ns3::Packet>(packet_bytes), senders_[0]->GetBroadcast(), ipv4);
    if (packets > 1) {
      ns3::Simulator::Schedule(ns3::NanoSeconds(82), &Chain::send, this, packets - 1); // Line rate.
    }
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): ns-3's signature
  static bool on_packet(Chain* chain, int next, ns3::Ptr<ns3::NetDevice> /*device*/,
                        ns3::Ptr<const ns3::Packet> packet, std::uint16_t protocol,
                        const ns3::Address& from) {
    ++chain->hops_;
    return next == links || chain->senders_[next]->Send(packet->Copy(), from, protocol);
  }

  std::array<ns3::Ptr<ns3::NetDevice>, links> senders_;
  std::int64_t hops_ = 0;
};

} // namespace

int main() {
  const std::array<Chain, 128> chains;
  ns3::Simulator::Run();
  std::int64_t hops = 0;
  for (const Chain& chain : chains) {
    hops += chain.hops();
  }
  ns3::Simulator::Destroy();
  std::cout << hops << '\n';
}
