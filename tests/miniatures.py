"""Tiny corpora in the exact layouts of the real ones, with their traps. All speakers and labels are made up.

Each builder fills a folder and returns it. `audio(age, gender, speaker, utterance, rate)` gives the samples of one
file, within -1 to 1; speaker and utterance are numbers to seed with. `synthetic(seconds)` makes one that speaks.
"""

import struct
import zlib
from datetime import date, timedelta

import numpy as np
import soundfile


def blip(age, gender, speaker, utterance, rate):
    return 0.3 * np.sin(np.arange(rate // 100) * (1 + (speaker + utterance) % 97) / 40)


def synthetic(seconds):
    from speaker_age.dsp.synthesis import speak

    return lambda age, gender, speaker, utterance, rate: speak(age, gender, speaker, utterance, seconds, rate)


def write_audio(path, audio, age, gender, speaker, rate=16000, file_format="WAV", endian="FILE"):
    path.parent.mkdir(parents=True, exist_ok=True)
    seeds = [zlib.crc32(text.encode()) for text in (str(speaker), "/".join(path.parts[-2:]))]
    subtype = None if file_format == "MP3" else "PCM_16"
    soundfile.write(path, audio(age, gender, *seeds, rate), rate, subtype, endian, file_format)


def write_lines(path, lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode())


AGENDER_CLASSES = {1: (7, 14, "x"), 2: (15, 24, "f"), 3: (15, 24, "m"), 4: (25, 54, "f"), 5: (25, 54, "m")}
AGENDER_CLASSES |= {6: (55, 80, "f"), 7: (55, 80, "m")}


def agender(root, audio=blip, train=2, devel=1, items=2):
    """`train` and `devel` speakers in each of the seven classes, with `items` files in each of two sessions."""
    for part, numbers in ("train", range(train)), ("devel", range(train, train + devel)):
        lines = []
        for group, (youngest, oldest, gender) in AGENDER_CLASSES.items():
            for number in numbers:
                age = round(youngest + (oldest - youngest) * (number if number < 2 else number * 0.618 % 1))
                speaker = (4 if group == 2 else group) * 1000 + group * 100 + number  # the first digit can mislead
                for session in 1, 7:
                    for item in range(9, 9 + items):
                        name = f"wav_traindevel/{speaker}/{session}/a1{speaker}s{item}.raw"
                        voice = "fm"[number % 2] if gender == "x" else gender
                        write_audio(root / name, audio, age, voice, speaker, 8000, "RAW", "LITTLE")
                        lines.append(f"{name} {group} {speaker} {age} {gender}")
        write_lines(root / f"trainSampleList_{part}.txt", lines, end="\r\n")
    return root


def speechocean762(root, audio=blip, train=8, test=4, utterances=2):
    for part, numbers in ("train", range(1, train + 1)), ("test", range(train + 1, train + test + 1)):
        people = {f"{n:04}": ((6, 21, 9, 27, 12, 33, 15)[n % 7], "fm"[n % 2]) for n in numbers}
        ids = {speaker: [f"0{speaker}{n:04}" for n in range(utterances)] for speaker in people}
        for speaker, (age, gender) in people.items():
            for key in ids[speaker]:
                write_audio(root / f"WAVE/SPEAKER{speaker}/{key}.WAV", audio, age, gender, speaker)
            write_audio(root / f"WAVE/SPEAKER{speaker}/0{speaker}9999.WAV", blip, age, gender, speaker)  # in no list
        keys = [(key, speaker) for speaker in people for key in ids[speaker]]
        write_lines(root / part / "wav.scp", [f"{key}\tWAVE/SPEAKER{speaker}/{key}.WAV" for key, speaker in keys])
        write_lines(root / part / "utt2spk", [f"{key} {speaker}" for key, speaker in keys])
        write_lines(root / part / "text", [f"{key}\tGOOD MORNING" for key, _ in keys])
        write_lines(root / part / "spk2utt", [" ".join([speaker, *ids[speaker]]) for speaker in people])
        write_lines(root / part / "spk2age", [f"{speaker}\t{people[speaker][0]}" for speaker in reversed(people)])
        write_lines(root / part / "spk2gender", [f"{speaker}\t{people[speaker][1]}" for speaker in people])
    return root


VIDEOS = ["-0aB_cd-EfG", "_1hIjkLmn-o", "2pQrsTuvwXy"]


def voxceleb1_speakers(per_class=2):
    """Classes by id, for `voxceleb1` and `write_speaker_list`."""
    labels = [label for label in ("MY", "FY", "MA", "FA", "MS", "FS") for _ in range(per_class)]
    return {f"id{10001 + number}": label for number, label in enumerate(labels)}


def write_speaker_list(path, speakers):
    write_lines(path, [f"{speaker} {label}" for speaker, label in speakers.items()])
    return path


def voxceleb1(root, speakers, audio=blip, segments=2, arrangement="merged", separator="\t"):
    """`segments` files from each of three videos. The arrangement is merged, split or oldest."""
    rows = [["VoxCeleb1 ID", "VGGFace1 ID", "Gender", "Nationality", "Set"]]
    for number, (speaker, label) in enumerate(speakers.items()):
        gender, age = label[0].lower(), {"Y": 18, "A": 38, "S": 66}[label[1]] + number % 7
        name, part = f"A.B._Person_{number}", "test" if number % 5 == 4 else "dev"
        rows.append([speaker, name, gender, "New Zealand", part])
        for video in VIDEOS:
            for segment in range(1, segments + 1):
                paths = {
                    "merged": f"wav/{speaker}/{video}/{segment:05}.wav",
                    "split": f"{part}/wav/{speaker}/{video}/{segment:05}.wav",
                    "oldest": f"voxceleb1_wav/{name}/{video}_{segment:07}.wav",
                }
                write_audio(root / paths[arrangement], audio, age, gender, speaker)
    write_lines(root / "vox1_meta.csv", map(separator.join, rows), end="\r\n")
    return root


def cmu_kids(root, audio=blip, children=3, utterances=4, upper_case=False):
    """`children` boys and as many girls. The first girl has no age, and the first boy no grade."""
    case = str.upper if upper_case else str
    rows = ["Speaker table", "id\tpopulation\tgrade/age\tutterances\tbin 2"]
    for gender in "fm":
        for number in range(children):
            speaker, age = f"{gender}a{chr(97 + number // 26)}{chr(97 + number % 26)}", 6 + number % 6
            grade_and_age = f"2/{age}" if number else {"f": "2/NA", "m": f"NA/{age}"}[gender]
            rows.append(f"{speaker}\t{'FP' if number % 2 else 'SUM95'}\t{grade_and_age}\t{utterances}\t1")
            for item in range(utterances):
                name = f"{speaker}1{chr(97 + item // 26)}{chr(97 + item % 26)}{1 + item % 2}"
                path = root / case(f"kids/{speaker}/signal/{name}.sph")
                write_audio(path, audio, age, gender, speaker, file_format="NIST", endian=("LITTLE", "BIG")[number % 2])
                write_lines(root / case(f"kids/{speaker}/trans/{name}.trn"), ["good morning"])
    write_lines(root / case("tables/speaker.tbl"), rows)
    return root


def voxceleb2(root, audio=blip):
    """The corpus in root/vox2 and the ages in root/ages. The .m4a files hold WAV, which no preparer opens."""
    people = {"id00012": ("dev", "train", "m", 30), "id00017": ("test", "train", "f", 50)}
    people["id00042"] = ("dev", "test", "f", 70)
    lists = {"train": ["id09999/AAAAAAAAAAA/00001 40"], "test": []}
    meta = ["VoxCeleb2 ID ,VGGFace2 ID ,Gender ,Set "]
    for speaker, (folder, part, gender, age) in people.items():
        meta.append(f"{speaker} ,n0{speaker[2:]} ,{gender} ,{folder} ")
        for older, video in enumerate(VIDEOS):
            write_audio(root / f"vox2/{folder}/aac/{speaker}/{video}/00001.m4a", audio, age + older, gender, speaker)
            write_lines(root / f"vox2/txt/{speaker}/{video}/00001.txt", ["face track"])
            lists[part] += [f"{speaker}/{video}/00001 {age + older}"] if older < 2 else []
    write_lines(root / "vox2/vox2_meta.csv", meta, end="\r\n")
    for part, lines in lists.items():
        write_lines(root / f"ages/utt2age.{part}", lines)
    return root


def common_voice(root, audio=blip, release=17, language="en", clips=None):
    """One locale. Release 1 has fewer columns, other gender words and paths without an extension.

    `clips` lists (client, age, gender) in place of the usual six.
    """
    female, male, neither = "female", "male", "other"
    columns = "client_id path sentence up_votes down_votes age gender accent"
    if release >= 17:
        female, male, neither = "female_feminine", "male_masculine", "non-binary"
        columns = "client_id path sentence_id sentence sentence_domain up_votes down_votes age gender accents"
        columns += " variant locale segment"
    usual = [("a", "teens", female), ("a", "twenties", female), ("b", "fourties", male), ("c", "nineties", neither)]
    usual += [("d", "", male), ("e", "sixties", "")]
    rows = ["\t".join(columns.split())]
    for number, (client, age, gender) in enumerate(clips or usual):
        name = f"common_voice_{language}_{number}"
        write_audio(root / f"clips/{name}.mp3", audio, 30, "f", client, 32000, "MP3")
        cells = {"client_id": client * 128, "path": name + ".mp3" * (release > 1), "age": age, "gender": gender}
        cells["locale"] = language
        cells["sentence"] = '"A quote that never closes, they said' if number % 2 else "Good morning."
        rows.append("\t".join(cells.get(column, "") for column in columns.split()))
    write_lines(root / "validated.tsv", rows)
    return root


def common_voice_2017(root, audio=blip, doubled_folders=False):
    """Each table has a teenager, a clip without an age and a man in his forties, under the same three file names."""
    for part in "cv-valid-train", "cv-valid-dev", "cv-other-dev":
        rows = ["filename,text,up_votes,down_votes,age,gender,accent,duration"]
        for number, (age, gender) in enumerate([("teens", "female"), ("", ""), ("fourties", "male")]):
            name = f"{part}/sample-{number:06}.mp3"
            write_audio((root / part if doubled_folders else root) / name, audio, 30, "f", name, 48000, "MP3")
            rows.append(f"{name},good morning,1,0,{age},{gender},,")
        write_lines(root / f"{part}.csv", rows)
    return root


def timit(root, audio=blip, lower_case=False):
    """MAAA0 is 25.7 and FAAA0 75.5 in train, where MBBB0 has no date of birth; FCCC0 is 40 in test."""
    case = str.lower if lower_case else str
    people = [("AAA0", "M", "TRN", 25.7), ("AAA0", "F", "TRN", 75.5), ("BBB0", "M", "TRN", 0), ("CCC0", "F", "TST", 40)]
    rows = ["; ID Sex DR Use  RecDate  BirthDate  Ht  Race Edu  Comments", ";"]
    for name, sex, use, age in people:
        born = f"{date(1986, 3, 3) - timedelta(round(age * 365.25)):%m/%d/%y}" if age else "??/??/??"
        rows.append(f"{name}  {sex}  6  {use}  03/03/86  {born}  5'11\"  ???  BS   A FREE COMMENT")
        folder = root / case(f"{'TRAIN' if use == 'TRN' else 'TEST'}/DR6/{sex}{name}")
        for sentence in "SA1", "SX10":
            write_audio(folder / case(f"{sentence}.WAV"), audio, age or 30, sex.lower(), name, file_format="NIST")
            write_audio(folder / (case(f"{sentence}.WAV") + ".wav"), audio, age or 30, sex.lower(), name)
            write_lines(folder / case(f"{sentence}.TXT"), ["0 160 Good morning."])
    write_lines(root / case("DOC/SPKRINFO.TXT"), rows)
    return root


def crema_d(root, audio=blip, separator=","):
    rows = [['"ActorID"', '"Age"', '"Sex"', '"Race"', '"Ethnicity"']]
    for actor, age, sex in ("1001", 33, "Male"), ("1076", 62, "Female"):
        rows.append([actor, str(age), f'"{sex}"', '"Unknown"', '"Not Hispanic"'])
        for clip in "DFA_ANG_XX", "MTI_SAD_XX":
            write_audio(root / f"AudioWAV/{actor}_{clip}.wav", audio, age, sex[0].lower(), actor)
    write_lines(root / "VideoDemographics.csv", map(separator.join, rows))
    return root


def write_nsp(path, samples, rate=50000):
    """16-bit `samples` (frames,), after a note of odd length, which is padded."""
    header = b"Nov 20 12:00:00 1997" + struct.pack("<IIhh", rate, len(samples), int(abs(samples).max()), -1)
    chunks = [(b"HEDR", header), (b"NOTE", b"a note."), (b"SDA_", samples.astype("<i2").tobytes())]
    body = b"".join(name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2) for name, data in chunks)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"FORMDS16" + struct.pack("<I", len(body)) + body)
    return path


# Recording, speaker, sex, dates of birth and recording, and folders. Recording 139 is one of the real swapped ones.
SAARBRUECKEN = [
    (1, 7, "w", "1977-05-20", "1997-11-20", ["healthy"]),
    (7, 1500, "m", "1930-01-01", "2000-01-01", ["Laryngitis", "Reinke Ödem"]),
    (1200, 1500, "m", "1930-01-01", "2002-01-01", ["Laryngitis"]),
    (139, 139, "w", "1970-01-01", "2000-01-01", ["healthy"]),
]


def saarbruecken(root, audio=blip, arrangement="whole"):
    """The arrangement is whole (data.zip), pathologies (an archive for each) or export (WAV from the website)."""
    tables = {}
    for recording, speaker, sex, born, recorded, groups in SAARBRUECKEN:
        voice = int(recorded[:4]) - int(born[:4]), {"w": "f", "m": "m"}[sex], speaker
        row = f'{recording},p,{recorded},"heiser, ""rauh""",{speaker},{born},{sex},"{", ".join(groups)}"'
        for folder in {"whole": ["data"], "pathologies": groups, "export": ["export"]}[arrangement]:
            table = {"data": "data/summary.csv", "export": "voice_data.csv"}.get(folder, f"{folder}/overview.csv")
            tables.setdefault(table, []).append(row)
            for kind, item in ("sentences", "phrase"), ("vowels", "a_n"):
                if arrangement == "export":
                    write_audio(root / f"export/{recording}-{item}.wav", audio, *voice, 50000)
                    write_audio(root / f"export/{recording}-{item}-egg.wav", blip, *voice, 50000)
                else:
                    stem = root / f"{folder}/{recording}/{kind}/{recording}-{item}"
                    write_nsp(stem.with_suffix(".nsp"), 32767 * audio(*voice, recording, 50000))
                    write_nsp(stem.with_name(f"{stem.name}-egg.egg"), 32767 * blip(*voice, recording, 50000))
    header = "AufnahmeID,AufnahmeTyp,AufnahmeDatum,Diagnose,SprecherID,Geburtsdatum,Geschlecht,Pathologien"
    for table, rows in tables.items():
        write_lines(root / table, [header, *rows])
    return root


def coswara(root, audio=blip):
    """Ann and Bob have both recordings and Cyd one. Dee's hold no sound, and Eve and Fay have impossible ages."""
    people = [("Ann", 28, "female"), ("Bob", 61, "male"), ("Cyd", 11, "other"), ("Dee", 30, "female")]
    people += [("Eve", 1, "female"), ("Fay", 250, "female")]
    rows = ["id,a,covid_status,record_date,ep,g,l_c,l_l,l_s,rU,smoker"]
    for number, (name, age, gender) in enumerate(people):
        day = ("20200413", "20210406")[number % 2]
        rows.append(f'{name},{age},healthy,2020-04-12,y,{gender},India,"Town, North",State,n,')
        write_lines(root / f"{day}/{day}.tar.gz.aa", ["packed"])
        for task in "counting-normal", "counting-fast", "cough-heavy", "vowel-a":
            path = root / f"Extracted_data/{day}/{name}/{task}.wav"
            write_audio(path, audio, min(max(age, 6), 90), "m" if gender == "male" else "f", name, 48000)
    (root / "Extracted_data/20200413/Cyd/counting-fast.wav").write_bytes(b"")
    for task, frames in ("counting-normal", 0), ("counting-fast", 4800):
        soundfile.write(root / f"Extracted_data/20210406/Dee/{task}.wav", np.zeros(frames), 48000)
    write_lines(root / "combined_data.csv", rows)
    return root


# Speaker, age as written, gender and split. Speaker 30 is in both corpora.
SAMROMUR = [(1, "20-29", "male", "train"), (2, "90", "female", "test"), (30, "18-19", "female", "dev")]
SAMROMUR_CHILDREN = [(30, "17", "female", "train"), (31, "6", "NAN", "dev"), (32, "13-17", "male", "test")]
SAMROMUR_CHILDREN += [(33, "NAN", "other", "train")]


def samromur(root, audio=blip, children=False):
    """Two clips of each speaker."""
    columns = "id speaker_id filename sentence sentence_norm gender age native_language is_valid status"
    rows = [columns.split()]
    people, prefix, first_clip = (SAMROMUR_CHILDREN, "data_", 5000) if children else (SAMROMUR, "", 0)
    for speaker, age, gender, split in people:
        years = 10 if age == "NAN" else int(age[:2])
        for clip in range(first_clip + 2 * speaker, first_clip + 2 * speaker + 2):
            name = f"{speaker:06}-{clip:07}.flac"
            path = root / f"{prefix}{split}/{speaker:06}/{name}"
            write_audio(path, audio, years, "m" if gender == "male" else "f", speaker, file_format="FLAC")
            labels = [gender, age, "Icelandic", "1.0", split]
            rows.append([f"{clip:07}", f"{speaker:06}", name, '"Góðan dag', "góðan dag", *labels])
    write_lines(root / "metadata.tsv", map("\t".join, rows))
    return root


def accent_archive(root, audio=blip, recordings="recordings/recordings"):
    """Speakers 1, 20 and 300 read for 27, 12 and 3 s. Speaker 4 has no file, and speaker 5 no age."""
    people = [(1, 27, "female", 27), (20, 64.5, "famale", 12), (300, 19, "male", 3), (4, 40, "male", 0)]
    people += [(5, 0, "male", 1)]
    rows = ["age,age_onset,birthplace,filename,native_language,sex,speakerid,country,file_missing?,,,"]
    for speaker, age, sex, seconds in people:
        name = f"elvish{speaker}"
        rows.append(f'{age},9,"town, land",{name},elvish,{sex},{speaker},land,{"FALSE" if seconds else "TRUE"},,,')
        if seconds:
            (root / recordings).mkdir(parents=True, exist_ok=True)
            samples = np.resize(audio(age or 30, sex[0], speaker, 0, 16000), 16000 * seconds)
            soundfile.write(root / recordings / f"{name}.mp3", samples, 16000)
    write_lines(root / "speakers_all.csv", rows)
    return root
