"""Joins `--input FILE` (`name id`) with the side file `--file FILE#addresses` (`id name`)."""

from mrwasm import Pairs, Step, origin, read_only


class MapJoin(Step):
    columns = "factory", "address"

    @read_only
    def mapper_init(self) -> None:
        self.addresses: dict[int, str] = {}
        with open("addresses", encoding="utf-8-sig") as lines:
            for index, line in enumerate(lines):
                id_text, _, name = line.strip().partition(" ")
                if not id_text or (index == 0 and not is_number(id_text)):
                    continue
                if int(id_text) in self.addresses:
                    raise ValueError(f"the id {id_text} has two addresses")
                self.addresses[int(id_text)] = name

    def mapper(self, line: str) -> Pairs[str, str]:
        factory, _, id_text = line.strip().rpartition(" ")
        if not id_text or (not is_number(id_text) and origin().offset == 0):
            return
        if (address := self.addresses.get(int(id_text))) is not None:
            yield factory, address


def is_number(text: str) -> bool:
    return text.lstrip("+-").isdigit()
