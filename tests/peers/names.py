"""Writes patients' names in every character set, and lists them as pydicom reads them.

Usage: names.py FOLDER. Prints a path, a tab and a name on each line.
"""

import sys
from pathlib import Path

from pydicom import dcmread, uid
from pydicom.dataset import Dataset, FileMetaDataset

NAMES = {
    "ISO_IR 100": "Lefèvre^Åsa",
    "ISO_IR 101": "Dvořák^Łucja",
    "ISO_IR 109": "Ċetta^Ħili",
    "ISO_IR 110": "Ķēniņš^Jānis",
    "ISO_IR 126": "Νικολάου^Ελένη",
    "ISO_IR 127": "حداد^ليلى",
    "ISO_IR 138": "לוי^נועה",
    "ISO_IR 144": "Орлова^Ирина",
    "ISO_IR 148": "Yıldız^Çağla",
    "ISO_IR 166": "สมชาย^ใจดี",
    "ISO_IR 13": "ｽｽﾞｷ^ﾊﾅｺ",
    "ISO_IR 192": "Nguyễn^Thảo",
    "GB18030": "Li^Na=李^娜",
    "GBK": "Zhu^Rong=朱^镕",
    "\\ISO 2022 IR 87": "Suzuki^Hanako=鈴木^花子=すずき^はなこ",
    "ISO 2022 IR 13\\ISO 2022 IR 87": "ｽｽﾞｷ^ﾊﾅｺ=鈴木^花子",
    "\\ISO 2022 IR 87\\ISO 2022 IR 159": "Mori^Ou=森^鷗",
    "\\ISO 2022 IR 149": "Kim^Mina=金^美娜=김^미나",
    "ISO 2022 IR 100\\ISO 2022 IR 144": "Müller^Ирина",
}


def main() -> None:
    for index, (sets, name) in enumerate(NAMES.items()):
        data = Dataset()
        data.file_meta = FileMetaDataset()
        data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        data.SOPClassUID = uid.BasicTextSRStorage
        data.SOPInstanceUID = uid.generate_uid()
        data.SpecificCharacterSet = sets
        data.PatientName = name
        path = Path(sys.argv[1]) / f"{index}.dcm"
        data.save_as(path, enforce_file_format=True)
        sys.stdout.buffer.write(f"{path}\t{dcmread(path).PatientName}\n".encode())


if __name__ == "__main__":
    main()
