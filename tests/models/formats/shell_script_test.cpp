#include "models/formats/jobs/shell/script.h"
#include "sim/io/strings.h"
#include "tests/support/checks.h"
#include "tests/support/property.h"
#include "tests/support/temporary_folder.h"

#include <fmt/core.h>

namespace rackcast::formats::shell {
namespace {

ScriptTrace trace_of(std::string_view script) {
  return follow_script(script, {"s.sh", "no such folder"}, {},
                       [](std::string_view word) { return holds(word, "show "); });
}

/// The words of each `show` command, with a `?` after those in doubt.
std::string shown_by(std::string_view script) {
  const ScriptTrace trace = trace_of(script);
  std::string text;
  for (const Invocation& invocation : trace.invocations) {
    for (const std::string& word : std::span{invocation.words}.subspan(1)) {
      const char* doubt = trace.values.doubt_in(word) != nullptr ? "?" : "";
      text += invocation.words.front() == "show" ? fmt::format("<{}{}>", without_marks(word), doubt) : "";
    }
  }
  return text;
}

std::string shown_by_bash(const std::string& script) {
  const TemporaryFolder folder;
  folder.write("s.sh", "show() { printf '<%s>' \"$@\"; }\nexport -f show\n" + script);
  REQUIRE(std::system(("cd '" + folder.path().string() + "' && env -i bash s.sh > out").c_str()) == 0);
  return read_text_file(folder.path() / "out", 1);
}

TEST_CASE("a script gives its commands the words that Bash gives them") {
  for (
      const std::string script :
      {R"(A="x  y"; B='$A'; show $A "$A" $B a\ b "" "it's" "\$A \n" a#b # c)",
       "show a \\\n  b\\\nc \"d \\\n e\"",
       R"(L=(a "b c"  # note
                 d); L+=(e); E=(); show "${L[@]}" ${L[@]} "${L[*]}" ${L[1]} ${#L[@]} "${E[@]}" $L)",
       R"(A=; B=Up; show ${U:-u v} "${A:-d}" "${A-d}" ${B:+yes} ${A:+no} ${V:=3} $V ${B,,} ${B^^} ${U:-${B}s} ${#B})",
       R"(N=3; M=N; (( N += 2 )); let N++; show $(( M * 2 )) $((-7 / 2)) $((2 ** 3 ** 2)) $(($N > 5 ? 1 : 0)))",
       R"(T=fp8; if [ "$T" = bf16 ]; then P=1; elif [[ $T == fp* && 2 -lt 10 ]]; then P=2; else P=3; fi; show $P)",
       R"([ -z "$U" ] && A=1 || A=2; ! test 1 -eq 1 || A+=0; show $A)",
       R"(S=70B; case $S in 7B) L=32;; 13B|70B) L=80;; *) L=0;; esac; show $L)",
       R"(A=; for i in 1 2 3 4; do [ $i = 2 ] && continue; [ $i = 4 ] && break; A="$A$i"; done; show $A)",
       R"(n=0; while [ $n -lt 3 ]; do n=$((n + 1)); done; for ((i = 0; i < 2; i++)); do show $i; done; show $n)",
       R"(A=1; f() { local A=$1; B=$2; shift; show $# $A; return 0; B=no; }; f x y; (A=2); show $A $B)",
       R"(A="1 '2 3'"; bash -c "show $A; show 4"; eval "C=5"; show $C `# note` 6 2>&1 | cat)",
       "cat > /dev/null <<EOF\nit's \"open\nEOF\nshow after"}) {
    INFO(script);
    CHECK(shown_by(script) == shown_by_bash(script));
  }
}

TEST_CASE("arithmetic agrees with Bash's") {
  for_all(10, [](Dice& dice) {
    std::string script = "N=7\n";
    for (int line = 0; line < 20; ++line) {
      std::string sum = dice.one_of("N|$N|3|-5");
      for (int terms = dice.between(1, 5); terms > 0; --terms) {
        sum = fmt::format("{} {} {}", dice.one_in(3) ? fmt::format("({})", sum) : sum,
                          dice.one_of("+|-|*|/|%|<|>=|==|&&"), dice.between(1, 9));
      }
      script += fmt::format("show $(({}))\n", sum);
    }
    INFO(script);
    CHECK(shown_by(script) == shown_by_bash(script));
  });
}

TEST_CASE("what only running the script could tell stays in doubt, and the rest does not") {
  CHECK(shown_by("A=$(nproc); show $A $((A + 1)) x`date` 1") == "<?><?><x?><1>");
  CHECK(shown_by("A=1; B=2; if [ -f x ]; then A=3; B=2; fi; show $A $B") == "<1?><3?><2>");
  CHECK(shown_by("A='a b'; grep -q x y && A=\"$A c\"; show $A") == "<a><b><c?>");
  CHECK(shown_by("A=1; if [ -d x ]; then A=2; exit 1; fi; show $A") == "<1>");
  CHECK(shown_by("A=1; f() { [ -d x ] && return; A=2; }; f; show $A") == "<2?><1?>");
  CHECK(shown_by("case $U in a) A=1;; b) A=2;; *) exit 1;; esac; show $A") == "<2?><1?>");
  CHECK(shown_by("A=1; while read -r line; do A=2; done < x; show $A") == "<1?><2?>");
  CHECK(shown_by("show $((1 / 0)) $((2 ** 70)) $((U + 1))") == "<?><?><?>");
}

TEST_CASE("a script that is broken or endless is refused with its line") {
  const auto error_of = [](const std::string& script) { return message_of([&] { trace_of(script); }); };
  CHECK(error_of("A=1\nshow \"open\n") == doctest::Contains("s.sh:2"));
  CHECK(error_of("if true; then\n  A=1\n") == doctest::Contains("needs 'fi'"));
  CHECK(error_of("f() { f; }; f") == doctest::Contains("deep"));
  CHECK(error_of("A=x; while :; do A=$A$A; done") == doctest::Contains("50 MB"));
  CHECK(error_of(std::string(5000, '(')) == doctest::Contains("s.sh:1"));
}

} // namespace
} // namespace rackcast::formats::shell
